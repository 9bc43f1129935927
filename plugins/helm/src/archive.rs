//! A chart's `.tgz`.

use std::io::Read;

use flate2::read::MultiGzDecoder;
use saltern_gotemplate::path;
use saltern_sdk::prelude::*;

use crate::chart::{self, Budget, File};

/// The files below the archive's top folder.
pub fn unpack(archive: &str, bytes: &[u8], budget: &mut Budget) -> Result<Vec<File>> {
    let fail = |why: &str| Problem::new(why).at(Origin::new(archive, 0));
    // The reader's own words may quote what it read.
    let broken = |_| fail("the archive is damaged, is no `.tgz`, or unpacks to more than 100 MiB");
    // Also bounds the long names, which the reader takes in before it shows an entry.
    let most = budget.bytes_left() as u64 + (16 << 20);
    let mut reader = tar::Archive::new(MultiGzDecoder::new(bytes).take(most));
    let mut files = Vec::new();
    for entry in reader.entries().map_err(broken)? {
        let mut entry = entry.map_err(broken)?;
        let full_name = String::from_utf8_lossy(&entry.path_bytes()).replace('\\', "/");
        if full_name.len() > 4096 {
            return Err(fail("the archive has a name of more than 4,096 bytes"));
        }
        let name = path::clean(full_name.split_once('/').map_or("", |(_, rest)| rest));
        budget.take(&format!("{archive}/{name}"), entry.size())?;
        let kind = entry.header().entry_type();
        if kind.is_dir() || kind.is_pax_global_extensions() {
            continue;
        }
        if name == "." || name.starts_with('/') || name.starts_with("..") {
            return Err(fail(&format!(
                "`{full_name}` is outside the chart's folder in the archive"
            )));
        }
        let mut data = Vec::new();
        entry.read_to_end(&mut data).map_err(broken)?;
        files.push(chart::file(name, &data));
    }
    // The checksum comes last.
    std::io::copy(&mut reader.into_inner(), &mut std::io::sink()).map_err(broken)?;
    Ok(files)
}
