//! Pins the master's key, and gets a pass to the broker. The pass is kept, so that a minion can
//! reach a cluster while no master is up.

use std::path::PathBuf;
use std::sync::Arc;

use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use saltern_fleet_protocol::Settings;
use saltern_model::{Context, Problem, Result, to_path};
use saltern_store::files;
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncBufRead, BufReader};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use super::link::{Link, Messages};
use crate::door::{self, Greeting, Knock, Pass, Verdict, address};
use crate::keys::Channel;
use crate::{Public, Secret, apart};

/// Told that the key awaits acceptance. If it fails, nobody waits for that.
pub type Wait<'a> = &'a (dyn Fn(Problem) -> Result<()> + Sync);

pub struct Enrolment {
    pub secret: Arc<Secret>,
    id: String,
    folder: PathBuf,
    masters: Vec<(String, u16)>,
    expected: Option<String>,
}

/// A pass, with what it was given for.
#[derive(PartialEq, Serialize, Deserialize)]
struct Kept {
    id: String,
    masters: Vec<(String, u16)>,
    master: String,
    pass: Pass,
}

impl Enrolment {
    pub fn new(settings: &Settings) -> Result<Self> {
        let folder = to_path(&settings.keys);
        Ok(Self {
            secret: Secret::at(&folder.join("minion.key"))?,
            id: settings.id.clone(),
            folder,
            masters: settings.masters.clone(),
            expected: settings.master_fingerprint.as_ref().map(|it| it.to_lowercase()),
        })
    }

    pub async fn connect(&self, wait: Wait<'_>) -> Result<(Arc<Link>, Messages)> {
        if let Some((master, pass)) = self.kept()
            && let Ok(linked) = self.link(&master, pass).await
        {
            return Ok(linked);
        }
        let mut problem = Problem::new("the config names no `master`");
        for (host, port) in &self.masters {
            let place = address(host, *port);
            match self.knock(host, *port, wait).await {
                Ok((master, pass)) => return self.link(&master, pass).await,
                Err(found) => {
                    problem = saltern_model::because(&format!("the master at {place}"), found)
                }
            }
        }
        Err(problem)
    }

    async fn link(&self, master: &Public, pass: Pass) -> Result<(Arc<Link>, Messages)> {
        let options =
            pass.way.options(&self.folder.join("broker.pem"), pass.jwt, self.secret.signer.clone());
        Link::open(options.name(&self.id), &pass.way.urls, &self.secret, master).await
    }

    fn kept(&self) -> Option<(Public, Pass)> {
        let sealed = files::read_file(&self.folder.join("pass")).ok()??;
        let Kept { id, masters, master, pass } =
            Channel::with_itself(&self.secret).decrypt(&sealed).ok()?;
        let master =
            master.parse().ok().filter(|it| self.check(it).is_ok_and(|is_pinned| is_pinned))?;
        (id == self.id && masters == self.masters).then_some((master, pass))
    }

    /// Fails if another master is expected, and says whether this one is pinned.
    fn check(&self, master: &Public) -> Result<bool> {
        let (file, shown) = (self.folder.join("master.pub"), master.fingerprint());
        if self.expected.as_ref().is_some_and(|it| *it != shown) {
            return Err(Problem::new(format!(
                "its key is {shown}, and `master_finger` names another"
            )));
        }
        match files::read_file(&file)? {
            None => Ok(false),
            Some(pinned)
                if String::from_utf8_lossy(&pinned).parse().ok().as_ref() == Some(master) =>
            {
                Ok(true)
            }
            Some(_) => {
                Err(Problem::new(format!("its key is {shown}, and this minion has pinned another"))
                    .hint(format!("if the master was replaced, remove `{}`", file.display())))
            }
        }
    }

    async fn knock(&self, host: &str, port: u16, wait: Wait<'_>) -> Result<(Public, Pass)> {
        let first = async {
            let (master, mut stream) = self.present(host, port).await?;
            Result::<_>::Ok((master, door::hear(&mut stream).await?, stream))
        };
        let silent = |_| Problem::new("it does not answer");
        let (master, mut verdict, mut stream) =
            timeout(door::PATIENCE, first).await.map_err(silent)??;
        let pending = || {
            Problem::new("it has not accepted this key yet").hint(format!(
                "run `saltern key -a {}` there; the fingerprint is {}",
                self.id,
                self.secret.public().fingerprint()
            ))
        };
        if let Verdict::Pending = verdict {
            let place = format!("the master at {}", address(host, port));
            wait(saltern_model::because(&place, pending())).map_err(|_| pending())?;
            let second =
                timeout(door::LONGEST_WAIT + door::PATIENCE, door::hear(&mut stream)).await;
            verdict = second.ok().and_then(Result::ok).unwrap_or(Verdict::Pending);
        }
        let mut pass = match verdict {
            Verdict::Welcome(pass) => pass,
            Verdict::Pending => return Err(pending()),
            Verdict::Refused(problem) => return Err(problem),
        };
        pass.way.urls.extend(pass.way.port.take().map(|it| address(host, it)));
        let (id, masters) = (self.id.clone(), self.masters.clone());
        let kept = Kept { id, masters, master: master.to_string(), pass: pass.clone() };
        let (folder, sealed) =
            (self.folder.clone(), Channel::with_itself(&self.secret).encrypt(&kept)?);
        apart(move || {
            let authority = kept.pass.way.authority.unwrap_or_default();
            files::replace_file(&folder.join("broker.pem"), authority.as_bytes())?;
            files::replace_file(&folder.join("pass"), &sealed)
        })
        .await?;
        Ok((master, pass))
    }

    async fn present(
        &self,
        host: &str,
        port: u16,
    ) -> Result<(Public, impl AsyncBufRead + Unpin + use<>)> {
        let stream = TcpStream::connect((host, port)).await.context(|| "cannot connect".into())?;
        stream.set_nodelay(true)?;
        let mut stream = BufReader::new(stream);
        let greeting: Greeting = door::hear(&mut stream).await?;
        let master: Public = greeting.master.parse()?;
        if !master.has_signed(&greeting.statement(), &greeting.signature) {
            return Err(Problem::new("its signature is wrong"));
        }
        let is_pinned = self.check(&master)?;
        let mut roots = rustls::RootCertStore::empty();
        roots.add(CertificateDer::from_pem_slice(greeting.authority.as_bytes())?)?;
        let config = rustls::ClientConfig::builder_with_provider(crate::provider().into())
            .with_safe_default_protocol_versions()?
            .with_root_certificates(roots)
            .with_no_client_auth();
        let name = ServerName::try_from(door::SERVER_NAME)?;
        let mut stream =
            TlsConnector::from(Arc::new(config)).connect(name, stream.into_inner()).await?;
        if !is_pinned {
            let (file, text) = (self.folder.join("master.pub"), format!("{master}\n"));
            apart(move || files::replace_file(&file, text.as_bytes())).await?;
            tracing::info!("the master's key is pinned: {}", master.fingerprint());
        }
        let mut knock = Knock {
            id: self.id.clone(),
            key: self.secret.public().to_string(),
            signature: Vec::new(),
        };
        knock.signature = self.secret.sign(&knock.statement(&greeting))?;
        door::say(&mut stream, &knock).await?;
        Ok((master, BufReader::new(stream)))
    }
}
