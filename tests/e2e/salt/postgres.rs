//! The `postgres_*` states, on a server of the test's own.

use crate::support::{Ran, Site};

const AS_NOBODY: &str = "setpriv --reuid nobody --regid nogroup --clear-groups";

/// Listens on a socket in the site's folder `server`, and nowhere else.
struct Server(Site);

impl Server {
    fn start() -> Self {
        let server = Self(Site::new(""));
        let script = format!(
            "chmod a+rx . ..; install -dm 700 -o nobody server server/space; cd server
            {AS_NOBODY} initdb -N -U boss -E UTF8 --locale C data
            sed -i '1i local all ann,bob md5' data/pg_hba.conf
            {AS_NOBODY} pg_ctl -wD data -l log -o \"-F -h '' -k $PWD\" start"
        );
        server.0.sh(&script).succeeds();
        server
    }

    /// Applies states, each with the arguments that lead to this server.
    fn apply(&self, states: &[(&str, &str, &str)], more: &str) -> Ran {
        let folder = self.0.path("server").display().to_string();
        let state = |(at, (kind, name, arguments)): (usize, &(&str, &str, &str))| {
            let arguments = arguments.replace("SERVER", &folder);
            let server = format!("user: nobody, db_user: boss, db_host: {folder}");
            format!("s{at}:\n  postgres_{kind}: [name: {name}, {server}, {arguments}]\n")
        };
        self.0.write("salt/main.sls", String::from_iter(states.iter().enumerate().map(state)));
        self.0.write("config/minion", "id: db1\n");
        self.0.run(&format!("call --local -c config --file-root salt state.apply main {more}"))
    }

    fn ask(&self, login: &str, query: &str) -> String {
        let script = format!("psql -XAt \"host=$PWD/server {login}\" -c \"{query}\"");
        self.0.sh(&script).succeeds().stdout
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.0.sh(&format!("cd server; {AS_NOBODY} pg_ctl -D data -m immediate stop"));
    }
}

#[test]
fn roles_and_databases_are_made_changed_and_dropped_as_root() {
    let server = Server::start();
    let mut states = vec![
        ("group.present", "staff", "createdb: true"),
        ("user.present", "ann", r"password: hunter'\2, groups: staff"),
        ("user.present", "bob", "password: hunter3, encrypted: scram-sha-256"),
        ("user.present", r#"x"; DROP ROLE ann; --\' :a"#, ""),
        ("tablespace.present", "space", "directory: SERVER/space, owner: ann"),
        ("database.present", "shop", "owner: ann, tablespace: space, encoding: utf-8"),
        ("schema.present", "stock", "dbname: shop, owner: bob"),
        ("extension.present", "hstore", "maintenance_db: shop, schema: stock"),
    ];
    server.apply(&states, "test=True").succeeds().says("unchanged=8").never_says("hunter");
    server.apply(&states, "").succeeds().says("Succeeded: 8 (changed=8)").never_says("hunter");
    server.apply(&states, "").succeeds().says("Succeeded: 8\n");
    let facts = "SELECT pg_has_role('staff', 'member'), stock.hstore('a', 'b') IS NULL";
    server.ask("user=boss dbname=shop", "GRANT USAGE ON SCHEMA stock TO ann");
    assert_eq!(server.ask(r"user=ann password=hunter\\'\\\\2 dbname=shop", facts), "t|f\n");

    states[2].2 = "password: hunter4, encrypted: scram-sha-256, superuser: true";
    states[5].2 = "owner: bob";
    server.apply(&states, "").succeeds().says("Succeeded: 8 (changed=2)").never_says("hunter");
    let owner = "SELECT datdba::regrole FROM pg_database WHERE datname = 'shop'";
    assert_eq!(server.ask("user=bob password=hunter4 dbname=shop", owner), "bob\n");
    let recoded = [("database.present", "shop", "encoding: LATIN1")];
    server.apply(&recoded, "").exits(1).says("PostgreSQL cannot change");

    let gone = [
        ("extension.absent", "hstore", "maintenance_db: shop"),
        ("schema.absent", "stock", "dbname: shop"),
        ("database.absent", "shop", ""),
        ("tablespace.absent", "space", ""),
        ("user.absent", "ann", ""),
        ("group.absent", "staff", ""),
        ("user.absent", "nobody-at-all", ""),
    ];
    server.apply(&gone, "").succeeds().says("Succeeded: 7 (changed=6)");
    let roles = "SELECT count(*) FROM pg_roles WHERE rolname !~ '^pg_'";
    assert_eq!(server.ask("user=boss dbname=postgres", roles), "3\n");
}
