//! Whatever a server sends or a repository holds is read or refused.

use std::io::{Cursor, Write};
use std::sync::Arc;

use gix_object::Kind;
use gix_pack::data::entry::Header;
use gix_pack::data::{self, Version};
use gix_zlib::stream::deflate;
use saltern_model::{Limits, Result, Size};

use super::object::{HASH, Object};
use super::protocol::Server;
use super::store::Store;
use super::unpack::unpack;
use super::wire::Wire;
use super::{Repositories, Snapshot};
use crate::cache::Cache;
use crate::remote::Remote;
use crate::web::Web;
use crate::{Access, mutation};

const LIMIT: Size = Size(1 << 16);
const ID: &str = "0123456789abcdef0123456789abcdef01234567";

/// An empty line stands for a flush.
fn packets(lines: &[&str]) -> String {
    let length = |line: &str| if line.is_empty() { 0 } else { line.len() + 4 };
    lines.iter().map(|line| format!("{:04x}{line}", length(line))).collect()
}

#[test]
fn a_damaged_greeting_is_read_or_refused() -> Result<()> {
    let (head, tag) =
        (format!("{ID} HEAD\0side-band shallow\n"), format!("{ID} refs/tags/a^{{}}\n"));
    let samples = [
        packets(&["# service=git-upload-pack\n", "", &head, &tag, ""]),
        packets(&["version 2\n", "ls-refs\n", "fetch=shallow\n", "\x03no", "ERR no", ""]),
    ];
    // A greeting is only read, so nothing is sent to this address.
    let url = url::Url::parse("https://example.invalid")?;
    let web = Web::new(Access::default(), &Limits::default());
    let greet = |bytes: &[u8]| {
        let answer = Cursor::new(bytes.into());
        Server::greet(Wire::Http { web: &web, url: url.clone(), login: None, answer }, LIMIT)
    };
    greet(samples[0].as_bytes())?;
    mutation::of_bytes(&samples, 2000, |bytes| drop(greet(bytes)));
    Ok(())
}

/// Damage to the pack itself ends at zlib's checksum, and never reaches a delta's instructions.
#[test]
fn a_damaged_delta_is_applied_or_refused() -> Result<()> {
    let base = Object { kind: Kind::Blob, data: "salt marsh".into() };
    let header = Header::RefDelta { base_id: base.id()? };
    let apply = |delta: &[u8]| {
        let mut pack = data::header::encode(Version::V2, 1).to_vec();
        header.write_to(delta.len() as u64, &mut pack)?;
        let mut compressed = deflate::Write::new(&mut pack, gix_zlib::Compression::BEST_SPEED);
        compressed.write_all(delta)?;
        compressed.flush()?;
        let store = Store::cached(None, LIMIT);
        store.keep(base.clone())?;
        unpack(&[&pack, HASH.null().as_slice()].concat(), &store, LIMIT)
    };
    let sample = b"\x0a\x0b\x91\x05\x05\x02es\x90\x04";
    apply(sample)?;
    mutation::of_bytes(&[sample], 2000, |delta| drop(apply(delta)));
    Ok(())
}

#[test]
fn a_damaged_object_is_read_or_refused() {
    let samples = [
        format!("100644 a\0{}40000 é\0{}", &ID[..20], &ID[20..]),
        format!("tree {ID}\nparent {ID}\nauthor a <a@b> 1 +0000\n\nmessage\n"),
        format!("object {ID}\ntype commit\ntag a\n\nmessage\n"),
    ];
    mutation::of_bytes(&samples, 2000, |bytes| {
        for kind in [Kind::Tree, Kind::Commit, Kind::Tag] {
            let object = Object { kind, data: bytes.into() };
            drop((object.listing(), object.target()));
        }
    });
}

#[test]
fn only_so_many_folders_of_a_commit_are_listed() -> Result<()> {
    let bare = tempfile::tempdir()?;
    std::fs::create_dir(bare.path().join("refs"))?;
    std::fs::write(bare.path().join("HEAD"), "ref: refs/heads/main\n")?;
    let store = Store::cached(Some(bare.path().join("objects")), LIMIT);
    let tree = store.keep(Object { kind: Kind::Tree, data: Vec::new() })?;
    let text = format!("tree {tree}\nauthor a <a@b> 1 +0000\ncommitter a <a@b> 1 +0000\n\n");
    let commit = store.keep(Object { kind: Kind::Commit, data: text.into() })?;

    let limits = Limits::default();
    let (web, cache) = (Web::new(Access::default(), &limits), Cache::new(None, LIMIT));
    let all = Arc::new(Repositories::new(web.into(), cache.into(), &limits));
    let remote = Remote::parse(&format!("file://{}", bare.path().display()))?;
    let snapshot = Snapshot::open(&all, &remote, Some(&commit.to_string()))?;
    (0..250_000).try_for_each(|_| snapshot.entries("".as_ref()).map(drop))?;
    let refusal = snapshot.entries("".as_ref()).unwrap_err();
    assert_eq!(refusal.message, "more than 250000 folders were listed");
    Ok(())
}
