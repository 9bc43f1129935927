//! Builds the built-in plugins for WebAssembly, and embeds them and the SDK's source.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use saltern_pack::{Problem, TARGET, Toolchain};

type Result<T> = std::result::Result<T, Problem>;

/// What `saltern plugin new` copies into a project, from the repository's root.
const SDK_PARTS: [&str; 4] = ["wit", "plugins/protocol", "plugins/sdk", "plugins/sdk-macros"];

fn main() {
    if let Err(Problem { message, hint, .. }) = embed() {
        let hint = hint.map(|hint| format!("; {hint}")).unwrap_or_default();
        println!("cargo::error=cannot build the built-in plugins: {message}{hint}");
    }
}

fn embed() -> Result<()> {
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("../..").canonicalize()?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    for input in [files_in(&root.join("plugins"))?, files_in(&root.join("wit"))?].concat() {
        println!("cargo::rerun-if-changed={}", input.display());
    }
    // Beside the profiles' folders, so that they all share one build of the guests.
    let target = out.ancestors().nth(4).unwrap_or(&out).join("guest");
    let offline =
        env::var("CARGO_NET_OFFLINE").is_ok_and(|value| value == "true") || parent_is_offline();
    let mut cargo = Toolchain::find(offline, &|news| println!("cargo::warning={news}"))?.cargo();
    cargo.current_dir(root.join("plugins")).args([
        "build",
        "--release",
        "--locked",
        "--target",
        TARGET,
    ]);
    cargo.args(offline.then_some("--offline")).arg("--target-dir").arg(&target);
    let built = cargo.output()?;
    if !built.status.success() {
        String::from_utf8_lossy(&built.stderr)
            .lines()
            .for_each(|line| println!("cargo::error={line}"));
        return Err(Problem::new("cargo failed"));
    }
    fs::write(
        out.join("built_in.rs"),
        pack_all(&root, &target.join(TARGET).join("release"), &out)?,
    )?;
    let mut sdk = String::from("&[");
    for part in SDK_PARTS {
        let tests = root.join(part).join("tests");
        for file in files_in(&root.join(part))?.iter().filter(|file| !file.starts_with(&tests)) {
            write!(sdk, "({:?}, include_str!({file:?})),", file.strip_prefix(&root)?)?;
        }
    }
    Ok(fs::write(out.join("sdk.rs"), sdk + "]")?)
}

/// Cargo tells a build script nothing of `--offline`, so its command line is the only sign.
fn parent_is_offline() -> bool {
    let words = fs::read(format!("/proc/{}/cmdline", std::os::unix::process::parent_id()));
    words.is_ok_and(|it| {
        it.split(|byte| *byte == 0).any(|word| word == b"--offline" || word == b"--frozen")
    })
}

/// Returns a Rust expression that lists each plugin's component, manifest and digest.
fn pack_all(root: &Path, built: &Path, out: &Path) -> Result<String> {
    let mut list = String::from("&[");
    for file in files_in(&root.join("plugins"))?.iter().filter(|it| it.ends_with("plugin.yaml")) {
        let manifest: saltern_pack::Manifest =
            saltern_pack::read_yaml("plugin.yaml", fs::read(file)?)?;
        let module = built.join(format!("saltern_plugin_{}.wasm", manifest.name.replace('-', "_")));
        let module = fs::read(&module)
            .map_err(|error| Problem::new(format!("{}: {error}", module.display())))?;
        let (component, manifest) = saltern_pack::pack(&module, manifest)?;
        let path = out.join(format!("{}.wasm", manifest.name));
        fs::write(&path, &component)?;
        let (json, digest) = (saltern_pack::to_json(&manifest)?, saltern_pack::digest(&component));
        write!(list, "(include_bytes!({path:?}), {json:?}, {digest:?}),")?;
    }
    Ok(list + "]")
}

/// Every file below `folder`, sorted, without what cargo has built there.
fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        match entry?.path() {
            path if path.ends_with("target") => {}
            path if path.is_dir() => files.extend(files_in(&path)?),
            path => files.push(path),
        }
    }
    files.sort();
    Ok(files)
}
