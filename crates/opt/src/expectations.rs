//! Comments that announce diagnostics, such as `// expected-error @+1 {{text}}`.

use std::ops::Range;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex, escape};
use shardwright_diagnostics::Lines;
use shardwright_ir::Severity;

use super::{Expectations, Finding};

static ANNOUNCEMENT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"expected-(error|warning|note|remark)(-re)?\s*(?:@([+-]\d+|above|below|unknown))?\s*\{\{(.*)\}\}\s*$";
    Regex::new(pattern).expect("the pattern is valid")
});

struct Expectation<'a> {
    /// Its bytes in the text.
    span: Range<usize>,
    kind: &'a str,
    /// The line of the diagnostic, unless any will do.
    line: Option<usize>,
    message: Regex,
    is_met: bool,
}

/// The findings that `text` does not announce, and an error for each announcement that none meets.
pub(super) fn check(text: &str, mut findings: Vec<Finding>, mode: Expectations) -> Vec<Finding> {
    if mode == Expectations::Ignored {
        return findings;
    }
    let lines = Lines::new(text);
    let mut expectations = match read(text, &lines) {
        Ok(expectations) => expectations,
        Err(finding) => return vec![finding],
    };
    findings.retain(|finding| {
        let kind = if finding.severity == Severity::Error { "error" } else { "warning" };
        // The end of the text counts as the end of its last token.
        let line = lines.number(finding.anchor.start.min(text.trim_end().len()));
        let mut is_announced = false;
        for expectation in &mut expectations {
            let meets = expectation.kind == kind
                && expectation.line.is_none_or(|expected| expected == line)
                && expectation.message.is_match(&finding.message);
            expectation.is_met |= meets;
            is_announced |= meets;
        }
        !is_announced && mode == Expectations::Exact
    });
    for finding in findings.iter_mut().filter(|finding| finding.severity == Severity::Error) {
        finding.message.insert_str(0, "unexpected error: ");
    }
    let unmet = |Expectation { span, kind, .. }| {
        Finding::error(span, format!("the expected {kind} did not occur"))
    };
    findings.extend(expectations.into_iter().filter(|expected| !expected.is_met).map(unmet));
    findings
}

fn read<'a>(text: &'a str, lines: &Lines<&str>) -> Result<Vec<Expectation<'a>>, Finding> {
    let announcement = |line| {
        let text = Some(&text[lines.range(line)]).filter(|text| text.contains("expected-"))?;
        Some((line, ANNOUNCEMENT.captures(text)?))
    };
    let announcements: Vec<(usize, Captures)> =
        (0..lines.count()).filter_map(announcement).collect();
    let mut expectations = Vec::new();
    // `above` and `below` mean the nearest line that announces nothing itself.
    for run in announcements.chunk_by(|one, next| one.0 + 1 == next.0) {
        for (line, captures) in run {
            let part = |group| captures.get(group).map_or("", |part| part.as_str());
            let end = lines.range(*line).end;
            let span = end - part(0).len()..end;
            let line = match part(3) {
                "" => Some(*line),
                "unknown" => None,
                "above" => Some(run[0].0.wrapping_sub(1)),
                "below" => Some(run[run.len() - 1].0 + 1),
                offset => Some(line.wrapping_add_signed(offset.parse().unwrap_or(isize::MAX))),
            };
            let message = matcher(part(4), !part(2).is_empty())
                .map_err(|message| Finding::error(span.clone(), message))?;
            expectations.push(Expectation { span, kind: part(1), line, message, is_met: false });
        }
    }
    Ok(expectations)
}

/// Finds `text` as it stands. With `has_patterns`, what is inside `{{ }}` is a regular expression.
fn matcher(mut text: &str, has_patterns: bool) -> Result<Regex, String> {
    let mut pattern = String::new();
    while let Some((literal, rest)) = text.split_once("{{").filter(|_| has_patterns) {
        let (inner, rest) = rest.split_once("}}").ok_or("a `{{` in this message has no `}}`")?;
        pattern.extend([&escape(literal), "(?:", inner, ")"]);
        text = rest;
    }
    Regex::new(&(pattern + &escape(text)))
        .map_err(|error| format!("this is no regular expression: {error}"))
}
