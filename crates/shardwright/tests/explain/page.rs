//! The page in a real browser, wide and narrow, from a file.

use serde_json::{Value, json};

use crate::browser::Browser;
use crate::{Folder, ODD_NAME};

const ENTER: (&str, u32) = ("Enter", 13);
const DOWN: (&str, u32) = ("ArrowDown", 40);
const END: (&str, u32) = ("End", 35);
const TAB: (&str, u32) = ("Tab", 9);

/// The address, the chosen line, and whether that is in view.
const PLACE: &str = "((row) => [location.hash, Number(row.dataset.line),
    ((box) => row.contains(document.elementFromPoint(box.x + 20, box.y + 10)))(row.getBoundingClientRect())
])($('.selected'))";
const TITLES: &str = "all('#pictures h3').map((title) => title.textContent)";

/// Runs `test` on the report of `folder`, opened at `fragment`, in a wide window and in a narrow one.
fn in_both_windows(folder: &Folder, fragment: &str, test: impl Fn(&mut Browser)) {
    folder.explain(80, &["--machine", "h100", "-o", "report.html"]);
    for width in [1400, 420] {
        let mut browser = Browser::new(folder.0.path(), width);
        browser.open(&folder.0.path().join("report.html"), fragment);
        assert_eq!(browser.ask("document.documentElement.scrollWidth <= innerWidth"), true);
        test(&mut browser);
    }
}

fn at(line: u64) -> Value {
    json!([format!("#L{line}"), line, true])
}

fn find(browser: &mut Browser, query: &str) {
    browser.click("$('#find input')");
    browser.retype(query);
    browser.press(ENTER);
}

/// A function with 400 arguments on its first line, and two with a `%0`. A reshard on line 5 takes two steps.
fn many_arguments() -> Folder {
    let folder = Folder::new();
    let arguments = Vec::from_iter((0..400).map(|n| format!("%arg{n}: T"))).join(", ");
    let weights = ["1.0"; 64].join(", ");
    let model = format!(
        "func.func @main({arguments}) -> T {{
          %list = arith.constant dense<[{weights}]> : tensor<64xf32>
          %0 = func.call @inner(%arg0) : (T) -> T
          %1 = arith.addf %0, %arg300 : T
          return %1 : T
        }}
        func.func private @inner(%x: T) -> T {{
          %0 = math.exp %x : T
          return %0 : T
        }}"
    );
    folder.write("model.mlir", &model.replace('T', "tensor<64x64xf32>"));
    let plan = "version = 1
        grid = { axes = ['a', 'b'], shape = [2, 4] }
        shard = [{ arguments = [0, 300], split = [['a'], ['b']] }, { results = 0, split = [] }]";
    folder.write("plan.toml", plan);
    folder
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_sorts_and_draws_and_keeps_names_as_text() {
    in_both_windows(&Folder::with_odd_names(), "", |browser| {
        let sent = "all('#collectives td:first-child').map((cell) => Number(cell.dataset.key))";
        let descending = browser.ask(sent);
        browser.click("$('#collectives th button')");
        assert_eq!(browser.ask(&format!("{sent}.reverse()")), descending);
        assert_ne!(browser.ask(sent), descending);
        find(browser, "%logits");
        let blocks = browser.ask("all('#pictures td').map((block) => Number(block.textContent))");
        assert_eq!(blocks, json!([0, 1, 2, 3, 4, 5, 6, 7]));
        let names = browser.ask("all('td code').map((name) => name.textContent)");
        assert!(names.as_array().unwrap().contains(&json!(ODD_NAME)));
        assert_eq!(browser.ask("all('#bold, td i').length"), 0);
    });
}

#[test]
#[ignore = "needs Chromium"]
fn the_address_follows_the_line_and_back_returns() {
    in_both_windows(&Folder::new(), "#L30", |browser| {
        assert_eq!(browser.ask(PLACE), at(30));
        browser.click("$('.line[data-line=\"32\"]')");
        assert_eq!(browser.ask(PLACE), at(32));
        let link = "$('#collectives td > a')";
        browser.ask(&format!("{link}.scrollIntoView()"));
        let scrolls = "[scrollY, $('#source').scrollTop]";
        let before = browser.ask(scrolls);
        browser.click(link);
        assert_eq!(browser.ask(PLACE), at(25));
        browser.back();
        assert_eq!((browser.ask("location.hash"), browser.ask(scrolls)), (json!("#L32"), before));
        browser.back();
        assert_eq!(browser.ask(PLACE), at(30));
        browser.ask(
            "new Promise((arrived) => { onhashchange = () => arrived(); location.hash = 'L3'; })",
        );
        assert_eq!(browser.ask(PLACE), at(3));
    });
}

#[test]
#[ignore = "needs Chromium"]
fn the_charts_lead_to_the_source_and_stay_as_they_are() {
    in_both_windows(&Folder::new(), "", |browser| {
        let (chart, mark) = ("$('#memory svg')", "all('#memory .sample')[3]");
        browser.ask(&format!("{chart}.scrollIntoView()"));
        let before = browser.picture(chart);
        for mark in [mark, "$('#timeline .wait')", "$('#timeline .link')"] {
            let line = browser.ask(&format!("Number({mark}.dataset.line)")).as_u64().unwrap();
            browser.click(mark);
            assert_eq!(browser.ask(PLACE), at(line));
        }
        browser.click(mark);
        browser.ask(&format!("{chart}.scrollIntoView()"));
        assert!(browser.picture(chart) == before);
        let under_peak = "((box) => document.elementFromPoint(box.x, box.bottom - 5).textContent)($('#peak').getBoundingClientRect())";
        let peak = browser.ask("$('#memory .scale span').textContent");
        assert!(browser.ask(under_peak).as_str().unwrap().ends_with(peak.as_str().unwrap()));
        assert_ne!(browser.ask("all('#live tbody tr').length"), 0);
    });
}

#[test]
#[ignore = "needs Chromium"]
fn find_draws_the_value_and_goes_on_to_the_next_of_its_name() {
    in_both_windows(&many_arguments(), "#L1", |browser| {
        find(browser, "%arg300");
        assert_eq!(browser.ask(TITLES), json!(["%arg300"]));
        find(browser, "%0");
        for line in [3, 8, 3] {
            assert_eq!((browser.ask(PLACE), browser.ask(TITLES)), (at(line), json!(["%0"])));
            browser.press(ENTER);
        }
        find(browser, "5");
        let shards = browser
            .ask("all('#pictures figcaption code:last-of-type').map((it) => it.textContent)");
        let shards =
            Vec::from_iter(shards.as_array().unwrap().iter().map(|it| it.as_str().unwrap()));
        assert_eq!(
            shards,
            ["32x16", "64x16", "64x16", "64x64"].map(|it| format!("tensor<{it}xf32>"))
        );
    });
}

#[test]
#[ignore = "needs Chromium"]
fn the_keyboard_chooses_a_line_which_is_shown_whole() {
    let folder = many_arguments();
    in_both_windows(&folder, "#L1", |browser| {
        let whole = "$('#pictures > code').textContent";
        assert_eq!(browser.ask(whole), folder.read("model.mlir").lines().next().unwrap());
        assert_eq!(
            browser.ask("((it) => it.scrollWidth <= it.clientWidth)($('#pictures > code'))"),
            true
        );
        browser.click("$('#find input')");
        [TAB, DOWN].into_iter().for_each(|key| browser.press(key));
        assert_eq!(browser.ask(PLACE), at(2));
        assert!(browser.ask(whole).as_str().unwrap().ends_with("…> : tensor<64xf32>"));
        browser.press(END);
        assert_eq!(browser.ask(PLACE), at(10));
    });
}
