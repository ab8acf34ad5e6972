//! `shardwright explain` and `partition --max-bytes`, as a user runs them.

#[cfg(unix)]
mod browser;
#[cfg(unix)]
mod page;

use std::fs;
use std::process::{Command, Output};

use expect_test::expect_file;
use serde_json::Value;
use tempfile::TempDir;
use unicode_width::UnicodeWidthStr;

const TESTDATA: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata/explain");
/// A name that would be markup, or would steer a terminal, if it did not stay text.
const ODD_NAME: &str = "</script><b id=\"bold\">&amp; \u{1b}[31m重み";

/// A folder with `model.mlir`, `plan.toml` and its names file.
struct Folder(TempDir);

impl Folder {
    fn new() -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        for name in ["model.mlir", "plan.toml"] {
            fs::copy(format!("{TESTDATA}/{name}"), folder.0.path().join(name)).unwrap();
        }
        folder
    }

    /// The same model, with [`ODD_NAME`] in a comment and as the name of an argument and of an axis.
    fn with_odd_names() -> Folder {
        let folder = Folder::new();
        let in_mlir = ODD_NAME.replace('"', "\\22").replace('\u{1b}', "\\1B");
        let model = folder.read("model.mlir").replace("embedding.weight", &in_mlir);
        folder.write(
            "model.mlir",
            &model.replace("\n  %normal", &format!(" // {ODD_NAME}\n  %normal")),
        );
        let plan = folder.read("plan.toml").replace("\"embedding.weight\"", "1");
        folder.write("plan.toml", &plan.replace("\"model\"", "\"<i>model</i>\""));
        folder
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.0.path().join(name)).unwrap()
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.0.path().join(name), text).unwrap();
    }

    fn run(&self, columns: usize, command: &str, flags: &[&str]) -> Output {
        let mut program = Command::new(env!("CARGO_BIN_EXE_shardwright"));
        program.current_dir(self.0.path()).env("COLUMNS", columns.to_string());
        program.args([command, "model.mlir", "--plan", "plan.toml"]).args(flags).output().unwrap()
    }

    fn explain(&self, columns: usize, flags: &[&str]) -> String {
        let output = self.run(columns, "explain", flags);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.explain(80, &["--format", "json"])).unwrap()
    }
}

#[test]
fn the_text_is_as_recorded() {
    let folder = Folder::new();
    expect_file![format!("{TESTDATA}/report.txt")].assert_eq(&folder.explain(100, &[]));
    let value = folder.explain(100, &["--value", "%logits"]);
    expect_file![format!("{TESTDATA}/value.txt")].assert_eq(&value);
}

#[test]
fn each_field_of_the_json_is_documented() {
    fn keys<'a>(value: &'a Value, all: &mut Vec<&'a str>) {
        for (key, inner) in value.as_object().into_iter().flatten() {
            all.push(key);
            keys(inner, all);
        }
        value.as_array().into_iter().flatten().for_each(|item| keys(item, all));
    }
    let json = Folder::new().explain(80, &["--format", "json", "--value", "%logits"]);
    let (report, mut all) = (serde_json::from_str(&json).unwrap(), Vec::new());
    keys(&report, &mut all);
    assert!(all.contains(&"bytes_per_device") && all.contains(&"indexing_map"));
    let manual = fs::read_to_string(format!("{TESTDATA}/../../docs/explain.md")).unwrap();
    all.retain(|key| !manual.contains(&format!("`{key}`")));
    assert_eq!(all, [""; 0]);
    expect_file![format!("{TESTDATA}/report.json")].assert_eq(&json);
}

#[test]
fn text_fits_the_terminal_and_cannot_steer_it() {
    let folder = Folder::with_odd_names();
    for columns in [40, 57, 80] {
        for flags in [&["--all"][..], &["--value", "%logits"]] {
            let text = folder.explain(columns, flags);
            assert!(text.lines().all(|line| line.width() <= columns), "{text}");
            assert!(!text.contains('\u{1b}'), "{text}");
        }
    }
    assert!(folder.explain(200, &[]).contains(&ODD_NAME.replace('\u{1b}', "\u{fffd}")));
}

#[test]
fn names_stay_text_in_json_and_html() {
    let folder = Folder::with_odd_names();
    assert_eq!(folder.json()["arguments"][1]["name"], ODD_NAME);
    folder.explain(80, &["-o", "report.html"]);
    let page = folder.read("report.html");
    assert!(page.contains("&lt;/script&gt;&lt;b id=&quot;bold&quot;&gt;&amp;amp;"));
    assert!(!page.contains("<b id") && !page.contains("<i>model"));
    assert_eq!(page.matches("</script>").count(), 2);
}

#[test]
fn max_bytes_fails_past_the_limit_and_leaves_the_output() {
    let folder = Folder::new();
    let bytes = folder.json()["bytes_per_device"].as_u64().unwrap();
    let partition = |most: u64| {
        folder.run(80, "partition", &["-o", "out.mlir", "--max-bytes", &most.to_string()])
    };
    folder.write("out.mlir", "earlier");
    let refused = partition(bytes - 1);
    assert_eq!(refused.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&refused.stderr).contains(&format!("sends {bytes} bytes")));
    assert_eq!(folder.read("out.mlir"), "earlier");
    assert!(partition(bytes).status.success());
    assert!(folder.read("out.mlir").contains("func.func @main"));
}
