//! `log`: masked lines, limited in size and number.

use super::{Host, wit};

const MAX_LINES_PER_CALL: usize = 1000;
const MAX_LINE_BYTES: usize = 4096;

/// What one call has logged.
#[derive(Default)]
pub struct Log {
    lines: usize,
    pub last_warning: Option<String>,
}

impl wit::log::Host for Host {
    fn write(&mut self, level: wit::log::Level, message: String) -> wasmtime::Result<()> {
        self.log.lines += 1;
        let plugin = &self.plugin.manifest().name;
        if self.log.lines > MAX_LINES_PER_CALL {
            if self.log.lines == MAX_LINES_PER_CALL + 1 {
                tracing::warn!(
                    "plugin `{plugin}`: lines past {MAX_LINES_PER_CALL} in one call are dropped"
                );
            }
            return Ok(());
        }
        let exposure = self.grant.errand.as_ref().map(|it| &it.exposure);
        let masked = self.redactor().text(&message);
        let masked = exposure.map(|it| it.lock().message(&masked).into()).unwrap_or(masked);
        let line = &masked[..masked.floor_char_boundary(MAX_LINE_BYTES)];
        match level {
            wit::log::Level::Debug => tracing::debug!("plugin `{plugin}`: {line}"),
            wit::log::Level::Info => tracing::info!("plugin `{plugin}`: {line}"),
            wit::log::Level::Warn => {
                // A trap follows a panic, and its error carries the message.
                if !line.starts_with("panicked at ") {
                    tracing::warn!("plugin `{plugin}`: {line}");
                }
                self.log.last_warning = Some(line.into());
            }
        }
        Ok(())
    }
}
