//! The HTML back end: one self-contained file with no scripts.

use minijinja::{Environment, Value, escape_formatter};

use super::blocks::Document;
use crate::{Error, Result, text::escape_control_chars};

impl Document {
    pub fn to_html(&self) -> Result<String> {
        let mut environment = Environment::new();
        environment.set_trim_blocks(true);
        environment.set_formatter(|output, state, value| match value.as_str() {
            Some(text) if !value.is_safe() => {
                escape_formatter(output, state, &Value::from(escape_control_chars(text)))
            }
            _ => escape_formatter(output, state, value),
        });
        // The template name's `.html` extension enables auto-escaping.
        let html =
            environment.render_named_str("report.html", include_str!("../../assets/report.html"), self);
        html.map_err(|cause| Error::Render { target: "report.html".to_owned(), cause: cause.to_string() })
    }
}
