//! The filter role.

use saltern_protocol::filter::FilterRequest;

use crate::bindings::to_problem;
use crate::imports::{exec, http, secrets, source};
use crate::{Entry, Piped, Request, Response, Result};

/// Rewrites the files that its manifest claims, as they are read. One value serves one run.
pub trait Filter: Default {
    /// What `file` really holds, given its stored `bytes`. The host puts the file's name before an
    /// error, and then nothing is applied or pruned.
    fn rewrite(&mut self, file: &Stored, bytes: Vec<u8>) -> Result<Vec<u8>>;
}

/// A file as it is stored, and the source around it. Paths start at the top of the source.
pub struct Stored(pub(crate) FilterRequest);

impl Stored {
    /// The file's path, with no link in it.
    pub fn path(&self) -> &str {
        &self.0.path
    }

    /// The value of its git attribute `filter`.
    pub fn attribute(&self) -> Option<&str> {
        self.0.attribute.as_deref()
    }

    /// Another file's bytes, which pass no filter, or `None` if there is no such file.
    pub fn read(&self, path: &str) -> Result<Option<Vec<u8>>> {
        source::read(path).map_err(to_problem)
    }

    /// A folder's entries, sorted by name.
    pub fn entries(&self, path: &str) -> Result<Vec<Entry>> {
        source::entries(path).map_err(to_problem)
    }

    /// The values of a secret that the manifest lists, each with its name: none if the operator
    /// left it out, and one for each file if it is a folder.
    pub fn secrets(&self, name: &str) -> Vec<(String, Vec<u8>)> {
        secrets::all(name)
    }

    /// Runs a read-only program that the manifest lists, with `input` as its standard input.
    pub fn pipe(&self, argv: &[&str], input: &[u8]) -> Result<Piped> {
        let argv: Vec<String> = argv.iter().map(|word| (*word).to_owned()).collect();
        exec::pipe(&argv, input, None).map_err(to_problem)
    }

    /// Sends a read-only request to a declared endpoint.
    pub fn send(&self, request: Request) -> Result<Response> {
        http::send(&request).map_err(to_problem)
    }
}
