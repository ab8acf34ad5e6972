//! The paths that a file of Rust names, read without a compiler.

use std::sync::LazyLock;

use regex_lite::Regex;

pub(super) type Path = Vec<String>;

/// Comments and literals, which are skipped, and then the tokens of paths.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r##"//.*|r#"(?s:.*?)"#|"(?:[^"\\]|(?s:\\.))*"|'(?:[^'\\]|\\.)'|(\w+|::|\S)"##;
    Regex::new(pattern).expect("the pattern is valid")
});

/// Each path in `text` before its tests, with the name that it binds if it is imported.
pub(super) fn paths(text: &str) -> Vec<(Path, Option<String>)> {
    let code = text.split("\n#[cfg(test)]").next().unwrap_or_default();
    let tokens =
        Vec::from_iter(TOKEN.captures_iter(code).filter_map(|it| Some(it.get(1)?.as_str())));
    let (mut rest, mut found) = (&tokens[..], Vec::new());
    loop {
        match rest {
            [] => return found,
            ["use", tree @ ..] => rest = read_tree(tree, Vec::new(), true, &mut found),
            [_, "::", ..] => rest = read_tree(rest, Vec::new(), false, &mut found),
            [_, later @ ..] => rest = later,
        }
    }
}

/// Reads a path or a tree of them that starts with `path`, and returns the tokens after it.
fn read_tree<'a>(
    mut rest: &'a [&'a str],
    mut path: Path,
    is_import: bool,
    found: &mut Vec<(Path, Option<String>)>,
) -> &'a [&'a str] {
    while let [name, "::", later @ ..] = rest {
        path.push((*name).to_owned());
        rest = later;
    }
    match rest {
        ["{", ..] => {
            while let ["{" | ",", branch @ ..] = rest {
                rest = if branch.starts_with(&["}"]) {
                    branch
                } else {
                    read_tree(branch, path.clone(), is_import, found)
                };
            }
            rest.get(1..).unwrap_or_default()
        }
        [last, "as", name, later @ ..] | [last @ name, later @ ..] => {
            path.extend((*last != "self").then(|| (*last).to_owned()));
            let name =
                if *name == "self" { path.last().cloned() } else { Some((*name).to_owned()) };
            found.push((path, name.filter(|_| is_import)));
            later
        }
        [] => rest,
    }
}
