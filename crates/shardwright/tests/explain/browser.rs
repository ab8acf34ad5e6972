//! The page in headless Chromium. `CHROMIUM` names the program, if it is not `chromium`.

use std::process::Command;

use serde_json::{Value, json};

use crate::{Folder, ODD_NAME};

/// Opens the report in `folder`, and returns what the body of a function in `script` does there.
fn in_browser(folder: &Folder, script: &str) -> Value {
    let probe = format!(
        "<script>const found = (() => {{ {script} }})();
         document.documentElement.textContent = [...new TextEncoder().encode(JSON.stringify(found))].join(' ')
         </script></body>"
    );
    let page = folder.explain(80, &["--format", "html"]);
    folder.write("report.html", &page.replace("</body>", &probe));
    let mut browser = Command::new(std::env::var_os("CHROMIUM").unwrap_or("chromium".into()));
    browser.args([
        "--headless",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-sync",
    ]);
    browser.args(["--disable-background-networking", "--disable-component-update"]);
    // Chromium refuses to start as root with its sandbox.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&folder.0.path().metadata().unwrap()) == 0 {
        browser.arg("--no-sandbox");
    }
    let path = folder.0.path().display();
    browser.args([format!("--user-data-dir={path}/profile"), "--window-size=1400,900".to_owned()]);
    let output =
        browser.arg("--dump-dom").arg(format!("file://{path}/report.html")).output().unwrap();
    let dom = String::from_utf8(output.stdout).unwrap();
    let bytes = dom.split(['<', '>', ' ']).filter_map(|word| word.parse().ok());
    serde_json::from_slice(&bytes.collect::<Vec<u8>>()).unwrap_or_else(|_| panic!("{dom}"))
}

#[test]
#[ignore = "needs Chromium"]
fn the_page_sorts_links_and_draws() {
    let folder = Folder::with_odd_names();
    let found = in_browser(
        &folder,
        r##"const all = (selector) => [...document.querySelectorAll(selector)];
        const sent = () => all("#collectives td:first-child").map((cell) => Number(cell.dataset.key));
        const descending = sent();
        all("#collectives th button")[0].click();
        const ascending = sent();
        const link = all("#collectives td:nth-child(4) > a")[0];
        link.click();
        const followed = [link.textContent, "line " + all(".selected .line-number")[0].textContent];
        const titles = all("#pictures h3").map((title) => title.textContent);
        all("#find input")[0].value = "%logits";
        all("#find")[0].requestSubmit();
        const blocks = all("#pictures > div").at(-1).querySelectorAll("td");
        return {
          descending, ascending, followed, titles,
          blocks: [...blocks].map((block) => block.textContent),
          names: all("td code").map((name) => name.textContent),
          injected: all("#bold, td i").length,
        };"##,
    );
    let report = folder.json();
    let groups = report["collectives"].as_array().unwrap();
    let mut sent: Vec<&Value> = groups.iter().map(|group| &group["bytes"]).collect();
    assert_eq!(found["descending"], json!(sent));
    sent.reverse();
    assert_eq!(found["ascending"], json!(sent));
    assert_ne!(found["ascending"], found["descending"]);
    assert_eq!(found["followed"][0], found["followed"][1]);
    assert!(
        found["titles"].as_array().unwrap().iter().all(|it| it.as_str().unwrap().starts_with('%'))
    );
    assert_eq!(found["blocks"], json!(["0", "1", "2", "3", "4", "5", "6", "7"]));
    assert!(found["names"].as_array().unwrap().contains(&json!(ODD_NAME)));
    assert_eq!(found["injected"], 0);
}
