//! All that is kept beside salsa so that an edit costs less. It changes how soon an answer comes, and
//! never what it is.

pub(crate) mod garbage;
pub(crate) mod solvers;
pub(crate) mod texts;
