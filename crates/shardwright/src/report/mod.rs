//! A [`Report`](shardwright_engine::explain::Report) for people: as text, or as a page.

mod html;
mod text;
mod words;

pub(crate) use html::page;
pub(crate) use text::{Terminal, choices, costliest, scaling, text};
pub(crate) use words::bytes;
