//! Headless Chromium, driven by its DevTools protocol over a pipe. `CHROMIUM` names the program, if it is not
//! `chromium`.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::{Value, json};

/// One tab.
pub(crate) struct Browser {
    process: Child,
    answers: BufReader<ChildStdout>,
    session: Option<String>,
    calls: u64,
}

impl Browser {
    /// A window of this width, whose profile goes in `folder`.
    pub(crate) fn new(folder: &Path, width: u32) -> Browser {
        let mut command = Command::new("sh");
        // The protocol comes in by descriptor 3, and leaves by 4.
        command.args([
            "-c",
            r#"exec "${CHROMIUM:-chromium}" "$@" 3<&0 4>&1 >/dev/null 2>&1"#,
            "sh",
        ]);
        command.args([
            "--headless",
            "--remote-debugging-pipe",
            "--disable-gpu",
            "--disable-quic",
            "--no-first-run",
        ]);
        command.args([
            "--disable-sync",
            "--disable-background-networking",
            "--disable-component-update",
        ]);
        command.arg(format!("--user-data-dir={}/profile", folder.display()));
        // Chromium refuses to start as root with its sandbox.
        command.args((folder.metadata().unwrap().uid() == 0).then_some("--no-sandbox"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let answers = BufReader::new(process.stdout.take().unwrap());
        let mut browser = Browser { process, answers, session: None, calls: 0 };
        let tab =
            browser.call("Target.createTarget", json!({"url": "about:blank"}))["targetId"].take();
        let session =
            browser.call("Target.attachToTarget", json!({"targetId": tab, "flatten": true}));
        browser.session = session["sessionId"].as_str().map(str::to_owned);
        let window =
            json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        browser.call("Emulation.setDeviceMetricsOverride", window);
        browser.call("Page.enable", json!({}));
        browser.call("Runtime.enable", json!({}));
        browser
    }

    /// Loads a file afresh. `fragment` may be empty.
    pub(crate) fn open(&mut self, file: &Path, fragment: &str) {
        for url in ["about:blank".to_owned(), format!("file://{}{fragment}", file.display())] {
            self.send("Page.navigate", json!({"url": url}));
            while self.receive()["method"] != "Page.loadEventFired" {}
        }
    }

    /// The value of a script, once the page has been drawn again. `$` finds the first element of a selector,
    /// and `all` every one.
    pub(crate) fn ask(&mut self, script: &str) -> Value {
        let expression = format!(
            "new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))).then(() => {{
              const all = (selector) => [...document.querySelectorAll(selector)];
              const $ = (selector) => all(selector)[0];
              return ({script});
            }})"
        );
        let question =
            json!({"expression": expression, "awaitPromise": true, "returnByValue": true});
        let mut answer = self.call("Runtime.evaluate", question);
        assert!(answer["exceptionDetails"].is_null(), "{script}: {answer}");
        answer["result"]["value"].take()
    }

    /// Scrolls the element of a script into view, and presses the mouse on its middle.
    pub(crate) fn click(&mut self, element: &str) {
        self.ask(&format!("{element}.scrollIntoView({{block: 'nearest'}})"));
        let point = self.ask(&format!(
            "((box) => [box.x + box.width / 2, box.y + box.height / 2])({element}.getBoundingClientRect())"
        ));
        for kind in ["mousePressed", "mouseReleased"] {
            let event = json!({"type": kind, "x": point[0], "y": point[1], "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    /// Presses a key that has this name and code.
    pub(crate) fn press(&mut self, (key, code): (&str, u32)) {
        let text = if key == "Enter" { "\r" } else { "" };
        for kind in ["keyDown", "keyUp"] {
            let event =
                json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    /// Types `text` over what the focused field has.
    pub(crate) fn retype(&mut self, text: &str) {
        self.ask("document.activeElement.select()");
        self.call("Input.insertText", json!({"text": text}));
    }

    pub(crate) fn back(&mut self) {
        self.ask("new Promise((arrived) => { onpopstate = () => arrived(); history.back(); })");
    }

    /// A PNG of the rectangle that an element of a script has.
    pub(crate) fn picture(&mut self, element: &str) -> Value {
        let clip = self.ask(&format!(
            "((it) => ({{x: it.x + scrollX, y: it.y + scrollY, width: it.width, height: it.height, scale: 1}}))\
             ({element}.getBoundingClientRect())"
        ));
        self.call("Input.dispatchMouseEvent", json!({"type": "mouseMoved", "x": 1, "y": 1}));
        self.call("Page.captureScreenshot", json!({"clip": clip}))["data"].take()
    }

    fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.send(method, parameters);
        loop {
            let mut message = self.receive();
            if message["id"] == self.calls {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
        }
    }

    fn send(&mut self, method: &str, parameters: Value) {
        self.calls += 1;
        let mut message = json!({"id": self.calls, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            message["sessionId"] = json!(session);
        }
        let pipe = self.process.stdin.as_mut().unwrap();
        pipe.write_all(format!("{message}\0").as_bytes()).expect("Chromium is running");
    }

    fn receive(&mut self) -> Value {
        let mut message = Vec::new();
        self.answers.read_until(0, &mut message).unwrap();
        assert_eq!(message.pop(), Some(0), "Chromium is not installed, or has stopped");
        let message: Value = serde_json::from_slice(&message).unwrap();
        assert_ne!(message["method"], "Runtime.exceptionThrown", "{message}");
        message
    }
}

impl Drop for Browser {
    /// Chromium ends once its pipe is closed.
    fn drop(&mut self) {
        drop(self.process.stdin.take());
        let _ = self.process.wait();
    }
}
