//! Runs converge through a bad network and a crash, and never take an error for absence.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use rustix::process::Signal;

use super::proxy::{self, Fate};
use super::*;
use crate::support::cluster::free_port;
use crate::support::wait_until;

fn items(count: usize) -> Vec<Value> {
    (0..count).map(|n| config_map(&format!("item-{n}"), json!({ "n": "1" }))).collect()
}

fn live_items(app: &App) -> Vec<Value> {
    let all = app.get("configmaps")["items"].as_array().unwrap().clone();
    all.into_iter()
        .filter(|it| it["metadata"]["name"].as_str().unwrap().starts_with("item-"))
        .collect()
}

fn point_at(app: &App, url: &str) {
    let config = app.cluster.kubeconfig_for(&app.user.token, &app.namespace);
    app.site.set_kubeconfig(&with(&config, "clusters 0 cluster", json!({ "server": url })));
}

#[test]
fn runs_converge_though_every_request_fails_at_first() {
    let app = App::new(&items(8));
    let (tries, faults) =
        (Mutex::new(HashMap::<String, usize>::new()), Arc::new(AtomicUsize::new(0)));
    let counter = faults.clone();
    let url = proxy::start(move |request| {
        let mut tries = tries.lock().unwrap();
        let tried = tries.entry(request.into()).or_default();
        *tried += 1;
        if tried.is_multiple_of(2) {
            return Fate::Pass;
        }
        match counter.fetch_add(1, Ordering::Relaxed) % 4 {
            0 => Fate::Refuse(429),
            1 => Fate::Refuse(500),
            2 => Fate::Garble(500),
            _ => Fate::Drop,
        }
    });
    point_at(&app, &url);
    app.apply().says("8 created");
    assert_eq!(live_items(&app).len(), 8);
    app.declare(&Vec::from_iter(items(4).iter().map(|it| with(it, "data n", "2"))));
    app.apply().says("4 updated, 4 deleted");
    assert_eq!(Vec::from_iter(live_items(&app).iter().map(|it| it["data"]["n"].clone())), ["2"; 4]);
    app.is_settled();
    assert!(faults.load(Ordering::Relaxed) > 24);
}

#[test]
fn what_a_killed_run_created_is_kept_or_pruned_by_the_next() {
    let app = App::new(&items(6));
    let hangs = Arc::new(AtomicBool::new(true));
    let is_hanging = hangs.clone();
    point_at(
        &app,
        &proxy::start(move |request| {
            match request.starts_with("PATCH") && is_hanging.load(Ordering::Relaxed) {
                true => Fate::Hang,
                false => Fate::Pass,
            }
        }),
    );
    let applying = app.site.spawn("apply --yes");
    wait_until("the server has made them all", || live_items(&app).len() == 6);
    applying.signal(Signal::KILL);
    assert_eq!(applying.wait().code, None);
    hangs.store(false, Ordering::Relaxed);

    let uids = || Vec::from_iter(live_items(&app).iter().map(|it| it["metadata"]["uid"].clone()));
    let before = uids();
    app.declare(&items(3));
    app.apply().says("3 deleted");
    assert_eq!(uids(), before[..3]);
    app.is_settled();
    app.run("destroy --yes").succeeds();
    let left =
        app.kubectl("get configmaps -o name --field-selector metadata.name!=kube-root-ca.crt");
    assert_eq!(left.stdout, "");
}

#[test]
fn a_server_that_is_broken_or_away_is_an_error_that_names_the_cause() {
    let app = App::new(&items(2));
    let status = Arc::new(AtomicUsize::new(0));
    let injected = status.clone();
    let url = proxy::start(move |request| match injected.load(Ordering::Relaxed) {
        status @ 1.. if request.contains("/configmaps") => Fate::Refuse(status.try_into().unwrap()),
        _ => Fate::Pass,
    });
    point_at(&app, &url);
    app.apply();
    // Only the API server's own 404 says that an object is absent.
    for code in [404, 403] {
        status.store(code, Ordering::Relaxed);
        for command in ["plan", "destroy --yes"] {
            app.run(command).exits(1).says(&format!("({code}): injected")).never_says("to create");
        }
    }
    let closed = format!("127.0.0.1:{}", free_port());
    point_at(&app, &format!("http://{closed}"));
    app.run("plan").exits(1).says(&closed).says("refused").never_says("to create");

    status.store(0, Ordering::Relaxed);
    point_at(&app, &url);
    app.run("destroy --yes").succeeds().says("2 deleted");
    assert!(live_items(&app).is_empty());
}

#[test]
fn an_apply_waits_for_a_webhook_that_is_not_up_yet() {
    let app = App::new(&items(1));
    let rule = json!({ "apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"] });
    let hook = json!({
        "name": "late.example.org",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "rules": [rule],
        "namespaceSelector": { "matchLabels": { "kubernetes.io/metadata.name": app.namespace } },
        "clientConfig": { "url": format!("https://127.0.0.1:{}", free_port()) },
    });
    let kind = "admissionregistration.k8s.io/v1 ValidatingWebhookConfiguration";
    app.kubectl_objects("create", &[object(kind, &app.namespace, json!({ "webhooks": [hook] }))]);
    wait_until("the webhook counts", || {
        app.run("plan").succeeds().stdout.contains("failed calling webhook")
    });

    let patches = || app.cluster.count(&app.user.name, "patch");
    let (before, applying) = (patches(), app.site.spawn("apply --yes"));
    wait_until("it has tried twice", || patches() >= before + 2);
    app.kubectl(&format!("delete validatingwebhookconfiguration {}", app.namespace));
    applying.wait().succeeds();
    assert_eq!(live_items(&app).len(), 1);
}
