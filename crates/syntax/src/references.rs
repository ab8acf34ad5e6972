//! The symbols that ops name in attributes whose meaning we do not know.

use shardwright_ir::{Attr, Body};

use crate::lexical::{is_word, leading_string, string_length};

/// The symbols in the attributes of the ops of `body`, at any depth, other than their
/// [callees](shardwright_ir::OpKind::callee_key). Each part of `@a::@b` counts.
pub fn referenced_symbols(body: &Body) -> Vec<Box<str>> {
    let (table, mut pending, mut symbols) = (body.table(), Vec::new(), Vec::new());
    for op in body.all_ops() {
        let known = body.kind(op).callee_key();

        let entries = table.entries(body[op].attrs).iter();
        pending.extend(entries.filter(|entry| Some(entry.0) != known).map(|entry| entry.1));
    }
    let mut is_seen = vec![false; table.attr_count()];
    while let Some(attr) = pending.pop() {
        if std::mem::replace(&mut is_seen[attr.index()], true) {
            continue;
        }
        match &table[attr] {
            Attr::Symbol(name) => symbols.push(name.clone()),
            Attr::List(items) => pending.extend(items),
            Attr::Dictionary(entries) => pending.extend(entries.iter().map(|entry| entry.1)),
            Attr::Opaque(text) => symbols_in(text, &mut symbols),
            _ => {}
        }
    }
    symbols
}

fn symbols_in(mut text: &str, symbols: &mut Vec<Box<str>>) {
    while let Some(at) = text.find(['@', '"']) {
        let (rest, is_string) = (&text[at + 1..], text[at..].starts_with('"'));
        if is_string {
            text = &text[at + string_length(&text.as_bytes()[at..]).unwrap_or(1)..];
            continue;
        }
        let word = &rest[..rest.bytes().take_while(|&byte| is_word(byte)).count()];
        symbols.push(leading_string(rest).map_or_else(|| word.into(), |quoted| quoted.0.into()));
        text = rest;
    }
}

/// `false` if the ops in `text` have no [`referenced_symbols`] but grids and meshes, unless an alias brings
/// one. It takes far less time than reading them.
pub fn may_refer_to_symbols(text: &str) -> bool {
    const HARMLESS: [&str; 5] = ["call ", "sharding ", " on ", "#sdy.sharding<", ".grid "];
    memchr::memchr_iter(b'@', text.as_bytes())
        .any(|at| !HARMLESS.iter().any(|it| text[..at].ends_with(it)))
}
