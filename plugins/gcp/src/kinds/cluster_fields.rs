//! The fields of a Cluster, as its CRD has them.

use crate::links::{REF, SELECTOR};
use crate::shape::Shape::{
    self, Block, Constant, Fields, Flag, Long, Map, Number, Set, Text, Time,
};
use crate::shape::{LABELS, Member, TEXTS, field};

const ENABLED: Shape = Fields(&[field("enabled", Flag).required()]);
const DISABLED: Shape = Fields(&[field("disabled", Flag).required()]);

pub const MANAGEMENT: Shape = Fields(&[field("autoRepair", Flag), field("autoUpgrade", Flag)]);
pub const MAX_PODS: Shape = Fields(&[field("maxPodsPerNode", Long).required()]);
pub const SHIELDING: Shape =
    Fields(&[field("enableIntegrityMonitoring", Flag), field("enableSecureBoot", Flag)]);
pub const SURGE: Shape = Fields(&[field("maxSurge", Number), field("maxUnavailable", Number)]);

const LOAD_BALANCERS: &[&str] = &[
    "LOAD_BALANCER_TYPE_UNSPECIFIED",
    "LOAD_BALANCER_TYPE_EXTERNAL",
    "LOAD_BALANCER_TYPE_INTERNAL",
];

const ADDONS: &[Member] = &[
    field(
        "cloudRunConfig",
        Fields(&[
            field("disabled", Flag).required(),
            field("loadBalancerType", Constant(LOAD_BALANCERS)),
        ]),
    ),
    field("configConnectorConfig", ENABLED),
    field("dnsCacheConfig", ENABLED),
    field("gcePersistentDiskCsiDriverConfig", ENABLED),
    field("horizontalPodAutoscaling", DISABLED),
    field("httpLoadBalancing", DISABLED),
    field("kubernetesDashboard", DISABLED),
    field("networkPolicyConfig", DISABLED),
];

const POOL_DEFAULTS: &[Member] = &[
    field("bootDiskKmsKey", Text),
    field("diskSizeGb", Number),
    field("diskType", Text),
    field("management", MANAGEMENT),
    field("minCpuPlatform", Text),
    field("oauthScopes", TEXTS),
    field("serviceAccount", Text),
    field("shieldedInstanceConfig", SHIELDING),
    field("upgradeSettings", SURGE),
];

const LIMIT: &[Member] =
    &[field("resourceType", Text), field("minimum", Long), field("maximum", Long)];

const AUTOSCALING: &[Member] = &[
    field("autoprovisioningLocations", TEXTS),
    field("autoprovisioningNodePoolDefaults", Fields(POOL_DEFAULTS)),
    field("enableNodeAutoprovisioning", Flag),
    field("resourceLimits", Set(&Fields(LIMIT))),
];

const ENCRYPTION: &[Member] = &[
    field("keyName", Text),
    field("state", Constant(&["ENCRYPTED", "DECRYPTED", "ALL_OBJECTS_ENCRYPTION_ENABLED"])),
];

const IP_ALLOCATION: &[Member] = &[
    field("clusterIpv4CidrBlock", Block),
    field("clusterSecondaryRangeName", Text),
    field("servicesIpv4CidrBlock", Block),
    field("servicesSecondaryRangeName", Text),
    field("tpuIpv4CidrBlock", Block),
    field("useIpAliases", Flag),
    field("useRoutes", Flag),
    // These ask for a new subnetwork, and describe that one.
    field("createSubnetwork", Flag).initial(),
    field("nodeIpv4CidrBlock", Block).initial(),
    field("subnetworkName", Text).initial(),
];

const PERIOD: Shape = Fields(&[field("startTime", Time), field("endTime", Time)]);

const WINDOW: &[Member] = &[
    field("dailyMaintenanceWindow", Fields(&[field("startTime", Text).required()])),
    field("maintenanceExclusions", Map(&PERIOD)),
    field("recurringWindow", Fields(&[field("recurrence", Text), field("window", PERIOD)])),
];

const MASTER_AUTH: &[Member] = &[
    field("clientCertificateConfig", Fields(&[field("issueClientCertificate", Flag).required()])),
    field("username", Text),
];

const AUTHORIZED_NETWORKS: &[Member] = &[
    field(
        "cidrBlocks",
        Set(&Fields(&[field("cidrBlock", Text).required(), field("displayName", Text)])),
    ),
    field("enabled", Flag),
];

const DATAPATHS: &[&str] =
    &["DATAPATH_PROVIDER_UNSPECIFIED", "LEGACY_DATAPATH", "ADVANCED_DATAPATH"];

const IPV6_ACCESS: &[&str] = &[
    "PRIVATE_IPV6_GOOGLE_ACCESS_UNSPECIFIED",
    "PRIVATE_IPV6_GOOGLE_ACCESS_DISABLED",
    "PRIVATE_IPV6_GOOGLE_ACCESS_TO_GOOGLE",
    "PRIVATE_IPV6_GOOGLE_ACCESS_BIDIRECTIONAL",
];

const NETWORK_CONFIG: &[Member] = &[
    field("datapathProvider", Constant(DATAPATHS)),
    field("defaultSnatStatus", DISABLED),
    field("enableIntraNodeVisibility", Flag),
    field("privateIpv6GoogleAccess", Constant(IPV6_ACCESS)),
];

const NETWORK_POLICY: &[Member] =
    &[field("enabled", Flag), field("provider", Constant(&["PROVIDER_UNSPECIFIED", "CALICO"]))];

const PUBSUB: &[Member] = &[field("enabled", Flag).required(), field("topic", Text)];

const PRIVATE: &[Member] = &[
    field("enablePrivateEndpoint", Flag),
    field("enablePrivateNodes", Flag).fixed(),
    field("masterGlobalAccessConfig", ENABLED),
    field("masterIpv4CidrBlock", Block).fixed(),
];

const CHANNELS: &[&str] = &["UNSPECIFIED", "RAPID", "REGULAR", "STABLE", "EXTENDED"];

const USAGE_EXPORT: &[Member] = &[
    field("bigqueryDestination", Fields(&[field("datasetId", Text).required()])),
    field("consumptionMeteringConfig", ENABLED),
    field("enableNetworkEgressMetering", Flag),
];

pub const FIELDS: &[Member] = &[
    field("addonsConfig", Fields(ADDONS)),
    field(
        "authenticatorGroupsConfig",
        Fields(&[field("enabled", Flag), field("securityGroup", Text)]),
    )
    .fixed(),
    field("autopilot", ENABLED).fixed(),
    field("autoscaling", Fields(AUTOSCALING)),
    field("binaryAuthorization", ENABLED),
    field("clusterIpv4Cidr", Block).fixed(),
    field("confidentialNodes", ENABLED).fixed(),
    field("databaseEncryption", Fields(ENCRYPTION)),
    field("defaultMaxPodsConstraint", MAX_PODS).fixed(),
    field("description", Text).fixed(),
    field("enableKubernetesAlpha", Flag).fixed(),
    field("enableTpu", Flag).fixed(),
    field("initialClusterVersion", Text).initial(),
    field("ipAllocationPolicy", Fields(IP_ALLOCATION)).fixed(),
    field("labelFingerprint", Text),
    field("legacyAbac", ENABLED),
    field("location", Text).required(),
    field("locations", TEXTS),
    field("loggingService", Text),
    field("maintenancePolicy", Fields(&[field("window", Fields(WINDOW)).required()])),
    field("masterAuth", Fields(MASTER_AUTH)).initial(),
    field("masterAuthorizedNetworksConfig", Fields(AUTHORIZED_NETWORKS)),
    field("monitoringService", Text),
    field("network", Text).fixed(),
    field("networkConfig", Fields(NETWORK_CONFIG)),
    field("networkPolicy", Fields(NETWORK_POLICY)),
    field("networkRef", REF),
    field("networkSelector", SELECTOR),
    field("notificationConfig", Fields(&[field("pubsub", Fields(PUBSUB)).required()])),
    field("privateClusterConfig", Fields(PRIVATE)),
    field("releaseChannel", Fields(&[field("channel", Constant(CHANNELS)).required()])),
    field("resourceLabels", LABELS),
    field("resourceUsageExportConfig", Fields(USAGE_EXPORT)),
    field("subnetwork", Text).fixed(),
    field("subnetworkRef", REF),
    field("subnetworkSelector", SELECTOR),
    field("verticalPodAutoscaling", ENABLED),
    field("workloadIdentityConfig", Fields(&[field("workloadPool", Text)])),
];
