//! Running a module whole and partitioned, and comparing the two.
