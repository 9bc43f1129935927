//! `examples/dns`, against its own server.

use std::fs::File;
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::{Ran, Running, Site, plugin, repository, wait_until};

const TOKEN: &str = "dns-7c41e0b95a3f2d68";
const SECRET: &str = "--secret dns-token=../token";

/// The example's stack, with the token beside it.
pub fn site() -> Site {
    let site = Site::copy_of("examples/dns/example");
    site.write("../token", format!("{TOKEN}\n"));
    site
}

/// The flags that load the plugin, grant it what it asks for, and name the API.
pub fn flags(api: &str) -> String {
    format!("--plugin {} --grant dns {SECRET} --var api={api}", plugin("examples/dns"))
}

/// A site, and `server.py` on a free port.
struct Zone {
    _server: Running,
    site: Site,
    api: String,
}

impl Zone {
    fn new() -> Self {
        let site = site();
        let mut command = site.program("python3");
        command.arg(repository("examples/dns/server.py")).args(["../token", "--port", "0"]);
        command.stdout(File::create(site.path("../url")).unwrap());
        let mut server = site.start(command.stderr(File::create(site.path("../log")).unwrap()));
        wait_until("the server listens", || {
            assert!(!server.has_ended(), "{}", site.read("../log"));
            site.read("../url").ends_with('\n')
        });
        Self { _server: server, api: site.read("../url").trim().into(), site }
    }

    fn run(&self, command: &str) -> Ran {
        self.site.run(&format!("{command} {}", flags(&self.api)))
    }

    fn records(&self) -> Vec<Value> {
        let curl = format!("curl -fsS --noproxy '*' --oauth2-bearer {TOKEN} {}/records", self.api);
        self.site.sh(&curl).succeeds().json().as_array().unwrap().clone()
    }

    /// What the server is sent during `work`.
    fn requests_of(&self, work: impl FnOnce()) -> Vec<String> {
        let start = self.site.read("../log").len();
        work();
        let log = self.site.read("../log");
        let request = |line: &str| line.split('"').nth(1).unwrap().replace(" HTTP/1.1", "");
        log[start..].lines().map(request).collect()
    }

    fn declare_hosts(&self, count: usize) {
        let record = |at| {
            let name = format!("host{at}.example.org");
            let spec = json!({ "api": self.api, "name": name, "type": "A", "value": "192.0.2.1" });
            (format!("host{at}"), json!({ "kind": "dns.record", "spec": spec }))
        };
        let resources = Value::from_iter((0..count).map(record));
        let stack = json!({ "name": "zone", "vars": { "api": "" }, "resources": resources });
        self.site.write("saltern.yaml", format!("{stack:#}"));
    }
}

#[test]
fn runs_as_its_readme_says() {
    let zone = Zone::new();
    let Zone { site, api, .. } = &zone;
    let (project, component) = (repository("examples/dns"), plugin("examples/dns"));
    site.run(&format!("plugin test {} {SECRET} --var api={api}", project.display()))
        .succeeds()
        .says("ok    drift")
        .says("1 passed, 0 failed");

    let apply = format!("apply --plugin {component} {SECRET} --var api={api}");
    site.run_on_terminal(&apply, "y\ny\n").succeeds().says("3 created").never_says(TOKEN);
    let records = zone.records();
    let apex = records.iter().find(|record| record["type"] == "A").unwrap();
    assert_eq!(records.len(), 3);
    site.run("output . apex-id").succeeds().says(apex["id"].as_str().unwrap());

    site.run(&format!("destroy --yes {SECRET}")).succeeds().says("3 deleted");
    assert_eq!(zone.records().len(), 0);
}

#[test]
fn a_no_op_of_many_records_is_one_request() {
    let zone = Zone::new();
    zone.declare_hosts(40);
    zone.run("apply --yes").succeeds().says("40 created");
    let no_op = || drop(zone.run("apply --yes").succeeds().says("No changes: 40 unchanged"));
    assert_eq!(zone.requests_of(no_op), ["GET /v1/records"]);

    zone.declare_hosts(41);
    let plan = || drop(zone.run("plan").succeeds().says("1 to create, 40 unchanged"));
    assert_eq!(zone.requests_of(plan), ["GET /v1/records"]);
}

#[test]
fn an_update_keeps_the_id_and_a_new_name_replaces_the_record() {
    let zone = Zone::new();
    zone.declare_hosts(1);
    zone.run("apply --yes").succeeds();
    let id = zone.records()[0]["id"].clone();
    let edit = |old, new| {
        zone.site.write("saltern.yaml", zone.site.read("saltern.yaml").replace(old, new));
        let actions = zone.run("apply --yes -o json").succeeds().actions();
        let [record] = &zone.records()[..] else { panic!("{:?}", zone.records()) };
        (actions, record.clone())
    };
    let (actions, record) = edit("192.0.2.1", "192.0.2.2");
    assert_eq!(
        (&*actions, &record["id"], &record["value"]),
        ("host0:update", &id, &json!("192.0.2.2"))
    );
    let (actions, record) = edit("host0.example", "moved.example");
    assert!(actions.starts_with("host0:replace"), "{actions}");
    assert_eq!(record["name"], "moved.example.org");
    assert_ne!(record["id"], id);
}

#[test]
fn two_resources_cannot_own_one_record() {
    let zone = Zone::new();
    zone.declare_hosts(2);
    zone.site.write("saltern.yaml", zone.site.read("saltern.yaml").replace("host1.", "host0."));
    zone.run("apply --yes").exits(1).says("host0.example.org/A");
    assert_eq!(zone.records().len(), 0);
}

#[test]
fn pruning_needs_no_plugin_flag() {
    let zone = Zone::new();
    zone.run("apply --yes").succeeds();
    let other = "name: zone\nresources:\n  out: { kind: file.directory, spec: { name: out } }\n";
    zone.site.write("saltern.yaml", other);
    zone.site.run(&format!("apply --yes {SECRET}")).succeeds().says("3 deleted");
    assert_eq!(zone.records().len(), 0);
}

#[test]
fn an_export_carries_the_plugin_and_not_its_approval() {
    let zone = Zone::new();
    let site = &zone.site;
    zone.run("apply --yes").succeeds();
    site.run("state export --out ../export.json").succeeds();
    site.sh("mv ../home ../old-home").succeeds();
    site.run("state import ../export.json").succeeds();

    site.run(&format!("destroy --yes {SECRET}")).exits(1).says("not approved: plugin `dns`");
    assert_eq!(zone.records().len(), 3);
    site.run(&format!("destroy --yes --grant dns {SECRET}")).succeeds().says("3 deleted");
    assert_eq!(zone.records().len(), 0);
}

#[test]
fn a_wrong_or_missing_token_is_an_error_and_loses_no_record() {
    let zone = Zone::new();
    let site = &zone.site;
    zone.run("apply --yes").succeeds();
    site.write("../token", "not-the-token");
    for command in ["plan", "apply --yes"] {
        let ran = zone.run(&format!("{command} -o json")).exits(1).says("answered 401");
        assert_eq!(ran.actions(), "apex:failed www:failed mail-policy:failed");
    }
    site.run(&format!("destroy --yes {SECRET}")).exits(1).says("the token is wrong");
    site.run("destroy --yes").exits(1).says("--secret dns-token=");
    site.write("../token", TOKEN);
    site.run(&format!("destroy --yes {SECRET}")).succeeds().says("3 deleted");
    assert_eq!(zone.records().len(), 0);
}

#[test]
fn a_server_that_cannot_be_reached_is_an_error_with_its_cause() {
    let site = site();
    // A socket file that nobody listens on, as a stopped server leaves behind.
    let socket = site.root().join("api.sock");
    drop(std::os::unix::net::UnixListener::bind(&socket).unwrap());
    let ran = site.run(&format!("plan -o json {}", flags(&format!("unix://{}", socket.display()))));
    let ran = ran.exits(1).says("GET to `unix://[ROOT]/api.sock` failed: Connection refused");
    assert_eq!(ran.actions(), "apex:failed www:failed mail-policy:failed");

    // It lets connections queue, and never answers.
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    site.configure("limits: { read-time: 200ms }\n");
    let api = format!("http://{}", silent.local_addr().unwrap());
    let ran = site.run(&format!("plan -o json {}", flags(&api))).exits(1).says("timed out");
    assert_eq!(ran.actions(), "apex:failed www:failed mail-policy:failed");
}

#[test]
fn a_terraform_module_can_use_the_plugins_kind_as_a_type() {
    let zone = Zone::new();
    zone.site.sh("rm saltern.yaml").succeeds();
    let module = "variable \"api\" {}
resource \"dns_record\" \"apex\" {
  api   = var.api
  name  = \"example.org\"
  type  = \"A\"
  value = \"192.0.2.1\"
}
output \"id\" { value = dns_record.apex.id }
";
    zone.site.write("main.tf", module);
    zone.site.run("plan -var api=x").exits(1).says("dns");
    zone.run("apply -auto-approve").succeeds().says("1 created");
    assert_eq!(zone.site.run("output -raw id").succeeds().stdout, zone.records()[0]["id"]);
    zone.run("plan -detailed-exitcode").succeeds();
    zone.run("destroy -auto-approve").succeeds();
    assert_eq!(zone.records().len(), 0);
}
