//! A kubeconfig's `exec` program. `kube` would run it three times for each client, and wait for ever.

use std::io;
use std::process::Stdio;
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::Timestamp;
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use saltern_model::{Context, Limits, Problem, Result, Size};
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

use crate::renewal;
use crate::transport::driver;

const MOST_WORDS: u64 = 1 << 20;

/// Takes the program out of `user`, and gives it unless another way to sign in outranks it.
pub fn take_program(user: &mut AuthInfo) -> Option<ExecConfig> {
    let has_login = user.username.is_some() && user.password.is_some();
    user.exec.take().filter(|_| user.auth_provider.is_none() && user.token.is_none() && !has_login)
}

/// Gives `user` the program's credential, and says when that is to be renewed. No error quotes the
/// program's standard output, as that is where its token goes.
pub fn sign_in(
    program: &ExecConfig,
    user: &mut AuthInfo,
    limits: &Limits,
) -> Result<Option<Instant>> {
    let printed = run(program, limits)?;
    // kubectl takes YAML too.
    let answer = serde_json::from_slice(&printed).or_else(|_| serde_yaml::from_slice(&printed));
    let answer: Value = answer.unwrap_or_default();
    let text = |name: &str| answer["status"][name].as_str().filter(|it| !it.is_empty());
    let (token, pair) = (text("token"), text("clientCertificateData").zip(text("clientKeyData")));
    if token.is_none() && pair.is_none() {
        return Err(Problem::new("the kubeconfig's `exec` program gave no credential"));
    }
    user.token = token.map(Into::into);
    if let Some((certificate, key)) = pair {
        user.client_certificate_data = Some(BASE64_STANDARD.encode(certificate));
        user.client_key_data = Some(BASE64_STANDARD.encode(key).into());
    }
    let Some(end) = text("expirationTimestamp") else { return Ok(None) };
    let end: Timestamp = end.parse().context(|| "the credential's `expirationTimestamp`".into())?;
    let life = Duration::try_from(end.duration_since(Timestamp::now())).unwrap_or_default();
    Ok(Instant::now().checked_add(renewal(life)))
}

fn run(program: &ExecConfig, limits: &Limits) -> Result<Vec<u8>> {
    let name = program.command.as_deref();
    let name = name.ok_or_else(|| Problem::new("the kubeconfig's `exec` has no `command`"))?;
    let is_interactive = program.interactive_mode != Some(ExecInteractiveMode::Never);
    let mut spec = json!({ "interactive": is_interactive });
    if let Some(cluster) = &program.cluster {
        spec["cluster"] = json!(cluster);
    }
    let request =
        json!({ "apiVersion": program.api_version, "kind": "ExecCredential", "spec": spec });
    let variables = program.env.iter().flatten();
    let mut command = Command::new(name);
    command
        .args(program.args.iter().flatten())
        .envs(variables.filter_map(|it| it.get("name").zip(it.get("value"))))
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .stdout(Stdio::piped())
        .kill_on_drop(true);
    if !is_interactive {
        command.stdin(Stdio::null()).stderr(Stdio::piped());
    }
    let patience = limits.guard_time;
    let (stdout, stderr, status) = driver()?.block_on(async {
        let mut child =
            command.spawn().context(|| "the kubeconfig's `exec` program did not start".into())?;
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        let all = async { tokio::try_join!(words_on(stdout), words_on(stderr), child.wait()) };
        let late = |_| {
            Problem::new(format!("`{name}` gave no credential in {patience}"))
                .hint(Limits::hint("guard-time"))
        };
        let ended = tokio::time::timeout(patience.0, all).await.map_err(late)?;
        ended.context(|| format!("`{name}` gave no credential"))
    })?;
    if !status.success() {
        let words = String::from_utf8_lossy(&stderr);
        return Err(Problem::new(
            format!("`{name}` ended with {status} {}", words.trim()).trim_end(),
        ));
    }
    Ok(stdout)
}

async fn words_on(pipe: Option<impl AsyncRead + Unpin>) -> io::Result<Vec<u8>> {
    let mut words = Vec::new();
    if let Some(pipe) = pipe
        && pipe.take(MOST_WORDS + 1).read_to_end(&mut words).await? as u64 > MOST_WORDS
    {
        return Err(io::Error::other(format!("it printed more than {}", Size(MOST_WORDS))));
    }
    Ok(words)
}
