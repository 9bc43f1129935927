//! Awkward names, bytes that are not text, and huge files.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;

use super::rig::{file, resource, site_with, yaml};

#[test]
fn awkward_names_survive_the_store_and_are_shown_escaped() {
    let names: [(&str, &[u8]); 5] = [
        ("two\nlines", b"two\nlines"),
        ("*", b"*"),
        ("-rf", b"-rf"),
        ("\u{1b}[2Jclear", b"\x1b[2Jclear"),
        ("caf\u{10fee9}", b"caf\xe9"),
    ];
    let declare = |(at, (name, _)): (usize, &(&str, _))| {
        resource(&format!("file{at}"), "file.managed", &format!("out/{name}"))
    };
    let site = site_with(&Vec::from_iter(names.iter().enumerate().map(declare)));
    site.write("out/bystander", "");
    site.apply().succeeds();
    for (_, bytes) in names {
        assert!(site.path("out").join(OsStr::from_bytes(bytes)).is_file(), "{bytes:?}");
    }
    site.apply().succeeds().says("No changes: 5 unchanged");
    site.sh("CLICOLOR_FORCE=1 $SALTERN destroy --yes")
        .succeeds()
        .says(r"out/two\nlines")
        .says(r"out/caf\xe9")
        .says(r"out/\u{1b}[2Jclear")
        .never_says("\u{1b}[2J");
    assert_eq!(site.tree("out"), ["bystander"]);
}

#[test]
fn names_that_are_not_utf8_are_followed_and_removed() {
    let site = site_with(&[file("link", "new"), resource("old", "file.absent", "old")]);
    site.ask(r"mkdir -p old/$'\xff'; touch old/$'\xff/\xfe\n'; ln -s $'caf\xe9' link");
    site.apply().succeeds().says(r"caf\xe9");
    assert_eq!(site.ask(r"cat $'caf\xe9'; test ! -e old"), "new");
}

#[test]
fn a_stack_may_lie_in_a_folder_whose_name_is_not_utf8() {
    let site = site_with(&[]);
    site.write(OsStr::from_bytes(b"caf\xe9/saltern.yaml"), yaml(&[file("conf", "x")]));
    site.ask(r"$SALTERN apply --yes $'caf\xe9'; test -e $'caf\xe9'/conf");
    site.run("status").succeeds().says(r"site/caf\xe9").never_says("(gone)");
    site.ask(r"$SALTERN destroy --yes $'caf\xe9'; test ! -e $'caf\xe9'/conf");
}

#[test]
fn binary_latin1_and_crlf_contents_are_copied_byte_for_byte() {
    let site = site_with(&[resource("copy", "file.managed", "copy").spec("source: original")]);
    let binary = Vec::from_iter(0..=255);
    let cases: [(&[u8], &str); 4] = [
        (b"one\ntwo\n", "+two"),
        (b"one\r\ntwo\r\n", r"+two\r"),
        (b"caf\xe9\n", "5 bytes, sha256"),
        (&binary, "256 bytes, sha256"),
    ];
    for (bytes, shown) in cases {
        site.write("original", bytes);
        site.apply().succeeds().says(shown).never_says("\r");
        assert_eq!(fs::read(site.path("copy")).unwrap(), bytes);
        site.apply().succeeds().says("No changes");
    }
}

#[test]
fn a_huge_file_is_hashed_and_copied_as_a_stream() {
    const SIZE: u64 = 256 << 20;
    let site = site_with(&[
        resource("copy", "file.managed", "copy").spec("source: image"),
        resource("peak", "cmd.run", "grep VmHWM /proc/$PPID/status > peak")
            .with("onchanges: [copy]"),
    ]);
    site.configure("limits: { guest-memory: 16MiB, file-size: 1MiB }");
    site.ask(&format!("truncate -s {} image; printf end >> image", SIZE - 3));
    site.apply().succeeds().says(&format!("{SIZE} bytes, sha256"));
    site.ask("cmp image copy");
    let kibibytes = |text: String| text.split_whitespace().find_map(|it| it.parse::<u64>().ok());
    let (peak, store) = (kibibytes(site.read("peak")), kibibytes(site.ask("du -sk ../home")));
    assert!(peak.unwrap() << 10 < SIZE / 2, "{peak:?} KiB of memory");
    assert!(store.unwrap() < 2048, "{store:?} KiB of store");
}

#[test]
fn a_file_over_the_read_limit_is_copied_without_a_diff() {
    let site = site_with(&[resource("copy", "file.managed", "copy").spec("source: words")]);
    site.configure("limits: { file-size: 4KiB }");
    site.write("words", "word\n".repeat(2000));
    site.apply().succeeds().says("10000 bytes, sha256");
    site.ask("cmp words copy");
}
