//! A strict, stateful stand-in for the parts of Google Cloud that Saltern uses. See `README.md`.

mod auth;
mod cloud;
mod compute;
mod container;
mod control;
mod discovery;
mod double;
mod error;
mod faults;
mod http;
mod json;
mod names;
mod operations;
mod paging;
mod schema;
mod storage;

use std::error::Error;
use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::process::{self, ExitCode};
use std::sync::{Mutex, PoisonError};
use std::thread;

use clap::Parser;

/// Stands in for Google Cloud on 127.0.0.1, and prints its base URL once it is ready.
#[derive(Parser)]
#[command(version)]
struct Options {
    /// The ID of the one project, which starts empty
    #[arg(long, value_name = "ID")]
    project: String,
    /// Where to write a new service-account key file
    #[arg(long, value_name = "OUT.json")]
    key_file: PathBuf,
    /// The folder with compute.v1.json, container.v1.json and storage.v1.json
    #[arg(long, value_name = "DIR", env = "GCP_DISCOVERY")]
    discovery: PathBuf,
    /// The port to listen on; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 0)]
    port: u16,
    /// How long an operation stays open if nobody polls it
    #[arg(long, value_name = "N", default_value_t = 2000)]
    operation_millis: u32,
    /// An access token to issue; repeat the option to fix several, in order
    #[arg(long, value_name = "TOKEN")]
    access_token: Vec<String>,
    /// Exit when standard input closes
    #[arg(long)]
    exit_with_stdin: bool,
}

fn main() -> ExitCode {
    match run(Options::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("gcp-double: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(options: Options) -> Result<(), Box<dyn Error>> {
    names::check_name("--project", &options.project, 30).map_err(|error| error.message)?;
    if options.exit_with_stdin {
        thread::spawn(|| {
            let _ = io::copy(&mut io::stdin(), &mut io::sink());
            process::exit(0);
        });
    }
    let discovery = discovery::Discovery::load(&options.discovery)?;
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, options.port))
        .map_err(|error| format!("cannot listen on port {}: {error}", options.port))?;
    let base = format!("http://{}", listener.local_addr()?);
    let mut auth = auth::Auth::create(&options.project, &base, &options.key_file)?;
    auth.upcoming = options.access_token.into();
    let cloud = cloud::Cloud::new(options.project, discovery, options.operation_millis)?;
    let double = Mutex::new(double::Double::new(cloud, auth));

    writeln!(io::stdout(), "{base}")?;
    http::serve(&listener, &|request| {
        double.lock().unwrap_or_else(PoisonError::into_inner).answer(request)
    });
    Ok(())
}
