//! A work request, in any of the spellings that proto3's JSON allows.

use std::path::PathBuf;

use serde_json::Value;

/// The id of every request that is not multiplexed.
pub(super) const SERIAL: i64 = 0;

#[derive(Default)]
pub(super) struct Request {
    pub(super) id: i64,
    pub(super) arguments: Vec<String>,
    pub(super) cancel: bool,
    pub(super) sandbox_dir: PathBuf,
    /// Why what was sent is no request.
    pub(super) fault: Option<String>,
}

impl Request {
    /// Fields that we do not know are ignored, as the protocol asks.
    pub(super) fn of(message: serde_json::Result<Value>) -> Request {
        let mut request = Request::default();
        let read = message.map_err(|error| error.to_string()).and_then(|it| request.read(&it));
        request.fault = read.err();
        request
    }

    fn read(&mut self, message: &Value) -> Result<(), String> {
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let texts = |value: &Value| value.as_array()?.iter().map(text).collect();
        message.as_object().ok_or("it is no object")?;
        self.id = field(message, &["requestId", "request_id"], "an integer", integer)?;
        self.arguments = field(message, &["arguments"], "a list of strings", texts)?;
        self.sandbox_dir = field(message, &["sandboxDir", "sandbox_dir"], "a string", text)?.into();
        self.cancel = field(message, &["cancel"], "true or false", Value::as_bool)?;
        Ok(())
    }
}

/// The field with one of `names`. One that is absent or `null` has its default.
fn field<T: Default>(
    message: &Value,
    names: &[&str],
    expected: &str,
    read: impl Fn(&Value) -> Option<T>,
) -> Result<T, String> {
    match names.iter().find(|&&name| !message[name].is_null()) {
        Some(name) => read(&message[name]).ok_or_else(|| format!("`{name}` must be {expected}")),
        None => Ok(T::default()),
    }
}

/// An integer may be quoted, and may have a fraction of zero or an exponent.
fn integer(value: &Value) -> Option<i64> {
    let number = || value.as_f64().or_else(|| value.as_str()?.parse().ok());
    value.as_i64().or_else(|| number().filter(|it| it.fract() == 0.0).map(|it| it as i64))
}
