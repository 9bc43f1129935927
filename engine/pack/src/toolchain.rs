//! Finds or installs a Rust that can build for WebAssembly.

use std::env;
use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use saltern_protocol::Problem;

use crate::Result;

/// The target that guests are built for.
pub const TARGET: &str = "wasm32-unknown-unknown";
/// What is fetched from conda-forge when the user's own Rust cannot get the target.
const FALLBACK_VERSION: &str = "1.96.0";

/// A `cargo` that can build for [`TARGET`].
pub struct Toolchain {
    /// The folder with its programs, unless they are the ones on `PATH`.
    bin: Option<PathBuf>,
}

impl Toolchain {
    /// Uses the user's Rust if it has the target, else adds the target with `rustup`, else installs
    /// another Rust with `micromamba`. It tells `announce` what it installs. With
    /// `CARGO_NET_OFFLINE=true`, or when `offline`, it installs nothing.
    pub fn find(offline: bool, announce: &dyn Fn(&str)) -> Result<Self> {
        let own = Self { bin: None };
        let prefix = build_cache().join(format!("rust-{FALLBACK_VERSION}"));
        let fetched = Self { bin: Some(prefix.join("bin")) };
        if own.has_target() {
            return Ok(own);
        }
        // Two builds at once must not both install, or use what is half installed.
        let lock = fs::create_dir_all(build_cache())
            .and_then(|()| File::create(prefix.with_file_name("lock")));
        let _lock = lock.inspect(|file| drop(file.lock()));
        if fetched.has_target() {
            return Ok(fetched);
        }
        if !offline && env::var_os("CARGO_NET_OFFLINE").is_none_or(|value| value != "true") {
            if succeeds(Command::new("rustup").args(["target", "add", TARGET])) && own.has_target()
            {
                announce(&format!("added the {TARGET} target with rustup"));
                return Ok(own);
            }
            let packages = ["rust", &format!("rust-std-{TARGET}")]
                .map(|it| format!("{it}={FALLBACK_VERSION}"));
            let mut install = Command::new("micromamba");
            install.args(["create", "--yes", "--quiet", "--channel", "conda-forge", "--prefix"]);
            if succeeds(install.arg(&prefix).args(packages)) && fetched.has_target() {
                let place = prefix.display();
                announce(&format!(
                    "installed Rust {FALLBACK_VERSION} for {TARGET} from conda-forge in {place}"
                ));
                return Ok(fetched);
            }
        }
        Err(Problem::new(format!("no Rust here can build for {TARGET}"))
            .hint(format!("run `rustup target add {TARGET}`, or install micromamba and try again")))
    }

    /// Its `cargo`, free of the settings of any build that this one runs inside.
    pub fn cargo(&self) -> Command {
        self.command("cargo")
    }

    fn command(&self, program: &str) -> Command {
        let mut command =
            Command::new(self.bin.as_ref().map_or(program.into(), |it| it.join(program)));
        let configures_fetching = |name: &str| {
            ["HOME", "NET_", "HTTP_", "REGISTR"]
                .iter()
                .any(|it| name.starts_with(&format!("CARGO_{it}")))
        };
        for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
            let is_build_setting = ["CARGO", "RUSTC", "RUSTFLAGS", "RUSTDOC", "CLIPPY"]
                .iter()
                .any(|it| name.starts_with(it));
            if is_build_setting && !configures_fetching(&name) {
                command.env_remove(name);
            }
        }
        if let Some(bin) = &self.bin {
            let mut path = OsString::from(bin);
            path.extend([":".into(), env::var_os("PATH").unwrap_or_default()]);
            command.env("PATH", path).env_remove("RUSTUP_TOOLCHAIN").env_remove("LD_LIBRARY_PATH");
        }
        command
    }

    fn has_target(&self) -> bool {
        let mut rustc = self.command("rustc");
        let output = rustc.args(["--print", "target-libdir", "--target", TARGET]).output();
        output
            .is_ok_and(|output| Path::new(String::from_utf8_lossy(&output.stdout).trim()).is_dir())
    }
}

fn build_cache() -> PathBuf {
    let set = |name: &str| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let caches = set("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    set("SALTERN_BUILD_CACHE")
        .unwrap_or_else(|| caches.unwrap_or_else(|| ".".into()).join("saltern-build"))
}

fn succeeds(command: &mut Command) -> bool {
    command.stdin(Stdio::null()).output().is_ok_and(|output| output.status.success())
}
