//! Input past each limit of `docs/limits.md`, under caps on memory and processor time.
//!
//! A file in `cases/` starts with a shell script that writes a harmless stack, in the words of
//! `words.sh`. Then comes each case: `== ` with what its refusal must say, and the script that
//! takes that stack past a limit.

mod daemon;
mod formats;
mod gitcrypt;
mod guests;
mod page;
mod reports;
mod sources;

use std::net::TcpListener;
use std::process::Command;

use crate::faults::rig::{file, site_with};
use crate::plugins::server::{Reply, Request, Server};
use crate::support::{Ran, Site, plugin, repository};

/// Guards against a blow-up, with room to compile the plugins. The allocator alone reserves 1 GiB.
const CAPS: &str = "ulimit -d $((2560 << 10)) -t 300";

/// The binary under the caps, with `arguments` as a shell reads them.
fn capped(site: &Site, arguments: &str) -> Command {
    let mut bash = site.program("bash");
    bash.args(["-ec", &format!("{CAPS}; exec $SALTERN {arguments}")]);
    bash
}

fn run(site: &Site, arguments: &str) -> Ran {
    site.start(&mut capped(site, arguments)).wait()
}

/// Applies what `script` writes to a stack that has made one file, and says whether that is left.
fn apply_over_a_file(script: &str, variables: &[(&str, &str)]) -> (Ran, bool) {
    let site = site_with(&[file("../kept", "x")]);
    site.apply().succeeds();
    let script = format!(
        "rm saltern.yaml; source '{}'\n{{\n{script}\n}} > /dev/null
         {CAPS}; exec $SALTERN apply --yes --allow-empty --stack site \"${{FLAGS[@]}}\"",
        repository("tests/e2e/limits/words.sh").display()
    );
    let mut bash = site.program("bash");
    let ran = site.start(bash.args(["-ec", &script]).envs(variables.iter().copied())).wait();
    (ran, site.exists("../kept"))
}

fn refuses_each(table: &str, variables: &[(&str, &str)]) {
    let path = repository(&format!("tests/e2e/limits/cases/{table}.txt"));
    let text = std::fs::read_to_string(path).unwrap();
    let (harmless, cases) = text.split_once("\n== ").unwrap();
    let (ran, is_kept) = apply_over_a_file(harmless, variables);
    assert!(ran.code == Some(0) && !is_kept, "within the limits, the file must go:\n{ran}");

    let mut faults = Vec::new();
    for case in cases.split("\n== ") {
        let (words, script) = case.split_once('\n').unwrap();
        let (ran, is_kept) = apply_over_a_file(&format!("{harmless}\n{script}"), variables);
        let said = ran.to_string();
        let has_crashed = ["trapped", "panicked", "overflowed"].iter().any(|it| said.contains(it));
        // A policy that fails denies, which exits 3.
        if !matches!(ran.code, Some(1 | 3)) || !said.contains(words) || has_crashed || !is_kept {
            faults.push(format!("== {case}\nkept: {is_kept}\n{said:.1500}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

macro_rules! tables {
    ($($table:ident),*) => {$(
        #[test]
        fn $table() {
            refuses_each(stringify!($table), &[]);
        }
    )*};
}

tables!(helm, jsonnet, kustomize, manifests, rego, salt, stacks, terraform);

#[test]
fn plugins() {
    refuses_each("plugins", &[("ROGUE", &plugin("tests/plugins/rogue"))]);
}

#[test]
fn downloads() {
    let server = Server::start(|request: &Request, earlier| match request.line.split('/').nth(1) {
        Some("large") => Reply::new(200, "#".repeat(70_000)),
        Some("circle") => Reply::new(302, "").header("Location", &format!("/circle/{earlier}")),
        _ => Reply::new(200, r#"{"tags": []}"#)
            .header("Link", &format!("</v2/endless/sub/tags/list?last={earlier}>; rel=\"next\"")),
    });
    // It lets connections queue, and never answers.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let (server, address) = (&server.url["http://".len()..], silent.local_addr().unwrap());
    refuses_each("downloads", &[("SERVER", server), ("SILENT", &address.to_string())]);
}
