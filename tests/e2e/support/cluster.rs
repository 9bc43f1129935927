//! A real Kubernetes control plane on loopback. It has no node, so no Pod ever runs.

use std::fs::{self, File};
use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{LazyLock, Mutex};
use std::time::{Duration, Instant};
use std::{env, thread};

use serde_json::{Value, json};

use super::Ran;

/// How many users of each sort the server knows.
const USERS: usize = 200;

/// Runs a server until standard input ends, which it does however the test process dies.
const KEEPER: &str = r#"
folder=$1; shift
"$@" < /dev/null & server=$!
# A status above 128 is a time-out, and not the end.
while read -rt 1 _; (($? > 128)); do
  if [[ $server ]] && ! kill -0 $server; then echo "the server has ended"; server=; fi
done
[[ $server ]] && kill -9 $server
wait
rm -rf "$folder"
"#;

const CERTIFICATES: &str = r#"
key() { openssl ecparam -name prime256v1 -genkey -noout -out "$1.key"; }
for ca in ca client-ca; do
  key $ca
  openssl req -x509 -new -key $ca.key -subj "/CN=test $ca" -days 2 -out $ca.crt
done
key accounts
key server
openssl req -new -key server.key -subj /CN=kube-apiserver |
  openssl x509 -req -CA ca.crt -CAkey ca.key -set_serial 1 -days 2 -out server.crt \
    -extfile <(echo subjectAltName=IP:127.0.0.1,DNS:localhost)
"#;

/// Logs each request of a tester as it arrives, and so before it is answered.
const AUDIT_POLICY: &str = "
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted, ResponseComplete]
rules: [{ level: Metadata, userGroups: [testers] }]
";

/// Someone with a static token.
pub struct User {
    pub name: String,
    pub token: String,
}

/// One request that the server received.
#[derive(Debug)]
pub struct Audited {
    /// `get`, `list`, `patch`, `delete` and so on.
    pub verb: String,
    /// The path and the query.
    pub uri: String,
}

pub struct Cluster {
    /// `https://127.0.0.1:PORT`.
    pub url: String,
    folder: PathBuf,
    keepers: Mutex<Vec<Child>>,
    last_admin: AtomicUsize,
    last_user: AtomicUsize,
    last_name: AtomicUsize,
}

impl Cluster {
    /// The token of `admin`, who may do anything. So may `gke-1` to `gke-40`, whose tokens are
    /// `gke-token-1` to `gke-token-40`.
    pub const ADMIN_TOKEN: &str = "admin-token";

    /// The cluster that all tests share.
    pub fn shared() -> &'static Self {
        static SHARED: LazyLock<Cluster> = LazyLock::new(|| Cluster::start().with_controllers());
        &SHARED
    }

    /// Another one, with no controllers: a Namespace that is deleted there never goes.
    pub fn second() -> &'static Self {
        static SECOND: LazyLock<Cluster> = LazyLock::new(Cluster::start);
        &SECOND
    }

    /// One for a test that disturbs it, with no controllers.
    pub fn start() -> Self {
        let [etcd, peer, port] = [(); 3].map(|()| free_port());
        let cluster = Self {
            url: format!("https://127.0.0.1:{port}"),
            folder: tempfile::Builder::new().prefix("cluster-").tempdir().unwrap().keep(),
            keepers: Mutex::default(),
            last_admin: AtomicUsize::new(0),
            last_user: AtomicUsize::new(0),
            last_name: AtomicUsize::new(0),
        };
        let (etcd, peer) = (format!("http://127.0.0.1:{etcd}"), format!("http://127.0.0.1:{peer}"));
        cluster.serve(
            "etcd",
            &format!(
                "--data-dir=etcd --unsafe-no-fsync --log-level=warn --listen-client-urls={etcd}
                 --advertise-client-urls={etcd} --listen-peer-urls={peer}
                 --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
            ),
        );
        cluster.sh(CERTIFICATES);
        fs::write(cluster.folder.join("tokens.csv"), tokens()).unwrap();
        fs::write(cluster.folder.join("audit.yaml"), AUDIT_POLICY).unwrap();
        let kubeconfig = cluster.kubeconfig_for(Self::ADMIN_TOKEN, "default");
        fs::write(cluster.kubeconfig(), kubeconfig.to_string()).unwrap();
        cluster.serve(
            "kube-apiserver",
            &format!(
                "--etcd-servers={etcd} --bind-address=127.0.0.1 --advertise-address=127.0.0.1
                 --secure-port={port} --tls-cert-file=server.crt --tls-private-key-file=server.key
                 --client-ca-file=client-ca.crt --token-auth-file=tokens.csv
                 --authorization-mode=RBAC --service-account-issuer=https://localhost
                 --service-account-key-file=accounts.key
                 --service-account-signing-key-file=accounts.key
                 --service-cluster-ip-range=10.96.0.0/16 --endpoint-reconciler-type=none
                 --disable-admission-plugins=ServiceAccount
                 --audit-policy-file=audit.yaml --audit-log-path=audit.log --audit-log-maxsize=0"
            ),
        );
        cluster.wait_for("get --raw /readyz", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        cluster.wait_for("get namespace default kube-system", || true);
        cluster
    }

    /// Kills the API server of a cluster with no controllers, and starts it again after `meanwhile`.
    pub fn restart_api_server(&self, meanwhile: impl FnOnce()) {
        let keeper = self.keepers.lock().unwrap().last().unwrap().id();
        let server = fs::read_to_string(format!("/proc/{keeper}/task/{keeper}/children")).unwrap();
        let words = fs::read_to_string(format!("/proc/{}/cmdline", server.trim())).unwrap();
        self.sh(&format!(
            "kill -9 {server}; until grep -q 'the server has ended' kube-apiserver.out; do sleep 0.1; done
             rm kube-apiserver.out"
        ));
        meanwhile();
        self.serve("kube-apiserver", &words.split_once('\0').unwrap().1.replace('\0', " "));
        self.wait_for("get --raw /readyz", || {
            TcpStream::connect(&self.url["https://".len()..]).is_ok()
        });
    }

    fn with_controllers(self) -> Self {
        self.serve(
            "kube-controller-manager",
            "--kubeconfig=kubeconfig --leader-elect=false --secure-port=0 --root-ca-file=ca.crt
             --service-account-private-key-file=accounts.key --kube-api-qps=500
             --kube-api-burst=500 --flex-volume-plugin-dir=volumes",
        );
        self.wait_for("get serviceaccount default", || true);
        self
    }

    /// Starts a program in the cluster's folder, to run for as long as the test process.
    pub fn serve(&self, program: &str, arguments: &str) {
        let log = self.folder.join(format!("{program}.out"));
        let log = File::options().create(true).append(true).open(log).unwrap();
        let mut keeper = Command::new("bash");
        keeper.args(["-c", KEEPER, "keeper"]).arg(&self.folder).arg(tool(program));
        keeper.args(arguments.split_whitespace()).current_dir(&self.folder);
        // In a group of its own, a keeper is still there to clean up after Ctrl-C.
        keeper.process_group(0).stdin(Stdio::piped()).stdout(log.try_clone().unwrap()).stderr(log);
        self.keepers.lock().unwrap().push(keeper.spawn().unwrap());
    }

    fn wait_for(&self, arguments: &str, is_worth_asking: impl Fn() -> bool) {
        let start = Instant::now();
        while !(is_worth_asking() && self.kubectl(arguments).code == Some(0)) {
            for program in ["etcd", "kube-apiserver", "kube-controller-manager"] {
                let log = self.folder.join(format!("{program}.out"));
                let log = fs::read_to_string(log).unwrap_or_default();
                assert!(!log.contains("the server has ended"), "{program} did not start:\n{log}");
            }
            assert!(start.elapsed().as_secs() < 300, "gave up on\n{}", self.kubectl(arguments));
            thread::sleep(Duration::from_millis(300));
        }
    }

    fn sh(&self, script: &str) {
        let mut bash = Command::new("bash");
        bash.args(["-eo", "pipefail", "-c", script]).current_dir(&self.folder);
        Ran::new(bash.output().unwrap(), &self.folder).succeeds();
    }

    /// The PEM file of the CA that signed the server's certificate.
    pub fn ca_file(&self) -> PathBuf {
        self.folder.join("ca.crt")
    }

    pub fn ca(&self) -> String {
        fs::read_to_string(self.ca_file()).unwrap()
    }

    /// The file of `admin`'s kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.join("kubeconfig")
    }

    /// A kubeconfig whose cluster, user and current context are all named `test`.
    pub fn kubeconfig_for(&self, token: &str, namespace: &str) -> Value {
        let cluster = json!({ "server": self.url, "certificate-authority": self.ca_file() });
        let context = json!({ "cluster": "test", "user": "test", "namespace": namespace });
        json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{ "name": "test", "cluster": cluster }],
            "users": [{ "name": "test", "user": { "token": token } }],
            "contexts": [{ "name": "test", "context": context }],
        })
    }

    /// Someone who may do anything, and whom no other test is given.
    pub fn new_admin(&self) -> User {
        next_user("admin", &self.last_admin)
    }

    /// Someone who may do nothing until a role is bound to them, and whom no other test is given.
    pub fn new_user(&self) -> User {
        next_user("user", &self.last_user)
    }

    /// The PEM files of a certificate and its key, with which `user` of `group` logs in.
    pub fn client_certificate(&self, user: &str, group: &str) -> (PathBuf, PathBuf) {
        let name = self.new_name("client");
        self.sh(&format!(
            "openssl ecparam -name prime256v1 -genkey -noout -out {name}.key
             openssl req -new -key {name}.key -subj '/O=testers/O={group}/CN={user}' |
               openssl x509 -req -CA client-ca.crt -CAkey client-ca.key -set_serial 2 -days 2 \
                 -extfile <(echo extendedKeyUsage=clientAuth) -out {name}.crt"
        ));
        (self.folder.join(format!("{name}.crt")), self.folder.join(format!("{name}.key")))
    }

    /// A name that no other test has.
    pub fn new_name(&self, prefix: &str) -> String {
        format!("{prefix}-{}", self.last_name.fetch_add(1, Ordering::Relaxed) + 1)
    }

    /// Makes a namespace for one test, and returns its name.
    pub fn new_namespace(&self) -> String {
        let name = self.new_name("test");
        self.kubectl(&format!("create namespace {name}")).succeeds();
        name
    }

    /// Runs kubectl as `admin`, with `arguments` split at spaces.
    pub fn kubectl(&self, arguments: &str) -> Ran {
        self.kubectl_with(arguments, "")
    }

    /// Like `kubectl`, with `input` on standard input.
    pub fn kubectl_with(&self, arguments: &str, input: &str) -> Ran {
        let mut kubectl = Command::new(tool("kubectl"));
        kubectl.arg("--kubeconfig").arg(self.kubeconfig()).args(arguments.split_whitespace());
        kubectl.env("KUBECACHEDIR", self.folder.join("cache")).env("KUBERC", "off");
        kubectl.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = kubectl.spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        Ran::new(child.wait_with_output().unwrap(), &self.folder)
    }

    /// What the server has received from a user other than `admin`, oldest first.
    pub fn requests(&self, user: &str) -> Vec<Audited> {
        let log = fs::read_to_string(self.folder.join("audit.log")).unwrap_or_default();
        let sender = format!(r#""user":{{"username":"{user}""#);
        let lines = log.split_inclusive('\n').filter(|it| it.ends_with('\n'));
        let read = |line: &str| {
            let event: Value = serde_json::from_str(line).unwrap();
            let text = |key: &str| event[key].as_str().unwrap().to_owned();
            Audited { verb: text("verb"), uri: text("requestURI") }
        };
        lines.filter(|line| line.contains(&sender)).map(read).collect()
    }

    /// How many of a user's requests had this verb.
    pub fn count(&self, user: &str, verb: &str) -> usize {
        self.requests(user).iter().filter(|request| request.verb == verb).count()
    }
}

fn tokens() -> String {
    let line = |token: &str, name: &str, groups: &str| format!("{token},{name},{name},{groups}\n");
    let admins = r#""system:masters,testers""#;
    let sorts = [("gke", 40, admins), ("admin", USERS, admins), ("user", USERS, "testers")];
    let numbered = sorts.into_iter().flat_map(|(sort, count, groups)| {
        (1..=count).map(move |n| line(&format!("{sort}-token-{n}"), &format!("{sort}-{n}"), groups))
    });
    numbered.chain([line(Cluster::ADMIN_TOKEN, "admin", "system:masters")]).collect()
}

fn next_user(sort: &str, last: &AtomicUsize) -> User {
    let number = last.fetch_add(1, Ordering::Relaxed) + 1;
    assert!(number <= USERS, "the tests need more than {USERS} users");
    User { name: format!("{sort}-{number}"), token: format!("{sort}-token-{number}") }
}

/// A port below those that the system hands out, so that none is handed out before it is bound.
pub fn free_port() -> u16 {
    let ports = std::iter::repeat_with(|| fastrand::u16(20_000..32_000));
    ports.take(1000).find(|port| TcpListener::bind(("127.0.0.1", *port)).is_ok()).unwrap()
}

/// A program that `scripts/tools.sh` installs, or else one on `PATH`.
pub fn tool(name: &str) -> PathBuf {
    let variable = |name| env::var_os(name).filter(|it| !it.is_empty()).map(PathBuf::from);
    let cache = variable("XDG_CACHE_HOME").or(variable("HOME").map(|home| home.join(".cache")));
    let cache = variable("SALTERN_BUILD_CACHE").or(cache.map(|it| it.join("saltern-build")));
    let path = env::var_os("PATH").unwrap_or_default();
    let installed = cache.iter().flat_map(|it| [it.join("kube/bin"), it.join("peers/bin")]);
    let folders = installed.chain(env::split_paths(&path)).chain(["/usr/sbin".into()]);
    let found = folders.map(|folder| folder.join(name)).find(|it| Path::is_file(it));
    found.unwrap_or_else(|| panic!("`{name}` is not installed; `scripts/test` installs it"))
}
