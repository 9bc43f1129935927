//! The parts that need no cloud. All that talks to one is tested through the binary.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use saltern_sdk::fake::FakeHost;
use saltern_sdk::protocol::connection::Connected;
use saltern_sdk::{Field, Response, Value, json};

use crate::compare::differences;
use crate::kinds::{self, Cloud};
use crate::path::{CloudPath, Collection, region_of};
use crate::shape::{Shape, read_fields};

const KINDS: [&dyn Cloud; 6] = [
    &kinds::Network,
    &kinds::Subnetwork,
    &kinds::Firewall,
    &kinds::Cluster,
    &kinds::NodePool,
    &kinds::Bucket,
];

/// Any value that a shape accepts.
fn value_of(shape: Shape) -> BoxedStrategy<Value> {
    let one_of = |words: &'static [&'static str]| {
        proptest::sample::select(words).prop_map(Value::from).boxed()
    };
    match shape {
        Shape::Flag => any::<bool>().prop_map(Value::from).boxed(),
        Shape::Number | Shape::Long => (0..3_u64).prop_map(Value::from).boxed(),
        Shape::Constant(words) | Shape::Choice(words) => one_of(words),
        Shape::Cidr | Shape::Block => one_of(&["10.0.0.0/8", "192.168.0.0/24"]),
        Shape::Time => one_of(&["2030-01-31T09:00:00Z", "2030-01-31T09:00:00+02:00"]),
        Shape::Span => one_of(&["0s", "1h30m0s"]),
        Shape::Set(item) => {
            proptest::collection::vec(value_of(*item), 0..3).prop_map(Value::from).boxed()
        }
        Shape::Map(item) => proptest::collection::vec(("[a/~]", value_of(*item)), 0..3)
            .prop_map(Value::from_iter)
            .boxed(),
        Shape::Fields(known) => {
            Vec::from_iter(known.iter().map(|it| (Just(it.name), value_of(it.shape))))
                .prop_map(Value::from_iter)
                .boxed()
        }
        _ => one_of(&["", "a", "Bc"]),
    }
}

/// A value as GKE gives it back: lists in another order, no zero values, and a field more.
fn as_reported(shape: Shape, value: &Value) -> Value {
    match (shape, value) {
        (Shape::Set(item), Value::Array(items)) => {
            items.iter().rev().map(|it| as_reported(*item, it)).collect()
        }
        (Shape::Fields(known), _) => {
            let members = known.iter().map(|it| (it.name, as_reported(it.shape, &value[it.name])));
            let set =
                members.filter(|(_, it)| *it != false && *it != 0 && *it != "" && *it != json!([]));
            set.chain([("fromTheFuture", json!(1))]).collect()
        }
        _ => value.clone(),
    }
}

fn kind_and_fields() -> impl Strategy<Value = (usize, Value)> {
    (0..KINDS.len())
        .prop_flat_map(|kind| (Just(kind), value_of(Shape::Fields(KINDS[kind].facts().fields))))
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(4), failure_persistence: None, cases: 128, ..Config::default() })]

    #[test]
    fn what_was_sent_shows_no_difference_when_it_comes_back((kind, written) in kind_and_fields()) {
        let known = KINDS[kind].facts().fields;
        let wanted = read_fields(&[known], &written, "").map_err(|it| TestCaseError::fail(it.message))?;
        let live = as_reported(Shape::Fields(known), &Shape::Fields(known).encode(&wanted));
        prop_assert_eq!(differences(known, &wanted, &live), []);
    }

    #[test]
    fn a_path_reads_back_and_no_text_leaves_its_segment(text in "(projects/|/global|/networks/|regions|subnetworks|[a-c./?#%]){0,8}") {
        for collection in [Collection::Networks, Collection::Subnetworks] {
            if let Some(path) = CloudPath::parse(collection, &text, "p", "r") {
                let whole = path.to_string();
                prop_assert_eq!(whole.split('/').count(), collection.pattern().split('/').count());
                prop_assert!(!whole.contains(['?', '#', '%']) && !whole.contains("/."));
                prop_assert_eq!(CloudPath::parse(collection, &path.link(), "", ""), Some(path));
            }
        }
    }
}

#[test]
fn a_zone_lies_in_its_region() {
    let regions = ["europe-west4-a", "europe-west4", "us-central1-ai1a"].map(region_of);
    assert_eq!(regions, ["europe-west4", "europe-west4", "us-central1"]);
}

#[test]
fn only_googles_own_404_means_absent() -> saltern_sdk::Result<()> {
    let network = crate::Network::from_json(json!({
        "apiVersion": "compute.gcp.crossplane.io/v1beta1",
        "kind": "Network",
        "metadata": { "name": "vpc" },
    }))?;
    let plan_with = |status, body: &'static str| {
        let mut host = FakeHost::default();
        host.connect(Connected { realm: "p".into(), ..Connected::default() });
        host.on_request(move |_| Response { status, headers: Vec::new(), body: body.into() });
        host.plan(&network)
            .map_or_else(|problem| problem.message, |plan| format!("{:?}", plan.action))
    };
    assert_eq!(plan_with(404, r#"{"error": {"code": 404}}"#), "Create");
    assert!(
        plan_with(404, "<html>No such\n page</html>").ends_with("404: <html>No such page</html>")
    );
    assert!(plan_with(200, "<html>Sign in</html>").contains("is not JSON"));
    assert!(plan_with(200, "{}").contains("about something else"));
    Ok(())
}
