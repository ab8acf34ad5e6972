//! Which name was probably meant.

/// Only this many characters of a name are compared, which bounds the time for each.
const COMPARED: usize = 128;

/// The first of `names` that the fewest edits make fit `pattern`, in which `*` stands for any text.
pub(super) fn nearest<'a>(
    pattern: &str,
    names: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    names.into_iter().min_by_key(|name| distance(pattern, name))
}

fn distance(pattern: &str, name: &str) -> usize {
    let name: Vec<char> = name.chars().take(COMPARED).collect();
    // The edits between the pattern so far and each prefix of the name.
    let mut edits: Vec<usize> = (0..=name.len()).collect();
    for wanted in pattern.chars().take(COMPARED) {
        let gap = if wanted == '*' { 0 } else { 1 };
        let mut diagonal = edits[0];
        edits[0] += gap;
        for (at, found) in name.iter().enumerate() {
            let replaced = diagonal + if found.eq_ignore_ascii_case(&wanted) { 0 } else { gap };
            diagonal = edits[at + 1];
            edits[at + 1] = replaced.min(diagonal + gap).min(edits[at] + gap);
        }
    }
    edits[name.len()]
}
