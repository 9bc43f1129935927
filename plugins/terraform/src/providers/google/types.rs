//! The arguments of each type, beside `name` and `project`.

use super::table::Entry::{self, Argument, Implies, Many, One};
use super::table::Form::*;

pub const NETWORK: &[Entry] = &[
    Argument("auto_create_subnetworks", Switch(true), "/autoCreateSubnetworks"),
    Argument("description", Text, "/description"),
    Argument("routing_mode", Text, "/routingConfig/routingMode"),
];

pub const SUBNETWORK: &[Entry] = &[
    Argument("description", Text, "/description"),
    Argument("ip_cidr_range", Needed, "/ipCidrRange"),
    Argument("network", Needed, "/network"),
    Argument("private_ip_google_access", Flag, "/privateIpGoogleAccess"),
    Many("secondary_ip_range", "/secondaryIpRanges", &[
        Argument("range_name", Needed, "/rangeName"),
        Argument("ip_cidr_range", Needed, "/ipCidrRange"),
    ]),
];

const RULE: &[Entry] = &[Argument("protocol", Needed, "/IPProtocol"), Argument("ports", Texts, "/ports")];

pub const FIREWALL: &[Entry] = &[
    Many("allow", "/allowed", RULE),
    Many("deny", "/denied", RULE),
    Argument("description", Text, "/description"),
    Argument("destination_ranges", Texts, "/destinationRanges"),
    Argument("direction", Text, "/direction"),
    Argument("disabled", Switch(false), "/disabled"),
    Argument("network", Needed, "/network"),
    Argument("priority", Number, "/priority"),
    Argument("source_ranges", AllTexts, "/sourceRanges"),
    Argument("source_service_accounts", AllTexts, "/sourceServiceAccounts"),
    Argument("source_tags", AllTexts, "/sourceTags"),
    Argument("target_service_accounts", AllTexts, "/targetServiceAccounts"),
    Argument("target_tags", AllTexts, "/targetTags"),
];

/// A block with one flag in it.
macro_rules! toggle {
    ($name:literal, $flag:literal, $at:literal) => {
        One($name, &[Argument($flag, Flag, concat!($at, "/", $flag))])
    };
}

pub const CLUSTER: &[Entry] = &[
    One("addons_config", &[
        toggle!("config_connector_config", "enabled", "/addonsConfig/configConnectorConfig"),
        toggle!("dns_cache_config", "enabled", "/addonsConfig/dnsCacheConfig"),
        toggle!("gce_persistent_disk_csi_driver_config", "enabled", "/addonsConfig/gcePersistentDiskCsiDriverConfig"),
        toggle!("horizontal_pod_autoscaling", "disabled", "/addonsConfig/horizontalPodAutoscaling"),
        toggle!("http_load_balancing", "disabled", "/addonsConfig/httpLoadBalancing"),
        toggle!("network_policy_config", "disabled", "/addonsConfig/networkPolicyConfig"),
    ]),
    Argument("cluster_ipv4_cidr", Text, "/clusterIpv4Cidr"),
    toggle!("confidential_nodes", "enabled", "/confidentialNodes"),
    One("database_encryption", &[
        Argument("key_name", Text, "/databaseEncryption/keyName"),
        Argument("state", Needed, "/databaseEncryption/state"),
    ]),
    Argument("datapath_provider", Text, "/networkConfig/datapathProvider"),
    Argument("default_max_pods_per_node", Number, "/defaultMaxPodsConstraint/maxPodsPerNode"),
    Argument("deletion_protection", Switch(true), ""),
    Argument("description", Text, "/description"),
    Argument("enable_autopilot", Flag, "/autopilot/enabled"),
    Argument("enable_intranode_visibility", Flag, "/networkConfig/enableIntraNodeVisibility"),
    Argument("enable_kubernetes_alpha", Flag, "/enableKubernetesAlpha"),
    Argument("enable_legacy_abac", Flag, "/legacyAbac/enabled"),
    // The size of the pool that `remove_default_node_pool` removes.
    Argument("initial_node_count", Number, ""),
    One("ip_allocation_policy", &[
        Implies("/ipAllocationPolicy/useIpAliases"),
        Argument("cluster_ipv4_cidr_block", Text, "/ipAllocationPolicy/clusterIpv4CidrBlock"),
        Argument("cluster_secondary_range_name", Text, "/ipAllocationPolicy/clusterSecondaryRangeName"),
        Argument("services_ipv4_cidr_block", Text, "/ipAllocationPolicy/servicesIpv4CidrBlock"),
        Argument("services_secondary_range_name", Text, "/ipAllocationPolicy/servicesSecondaryRangeName"),
    ]),
    Argument("logging_service", Text, "/loggingService"),
    One("maintenance_policy", &[
        One("daily_maintenance_window", &[
            Argument("start_time", Needed, "/maintenancePolicy/window/dailyMaintenanceWindow/startTime"),
        ]),
        One("recurring_window", &[
            Argument("end_time", Needed, "/maintenancePolicy/window/recurringWindow/window/endTime"),
            Argument("recurrence", Needed, "/maintenancePolicy/window/recurringWindow/recurrence"),
            Argument("start_time", Needed, "/maintenancePolicy/window/recurringWindow/window/startTime"),
        ]),
    ]),
    One("master_authorized_networks_config", &[
        Implies("/masterAuthorizedNetworksConfig/enabled"),
        Many("cidr_blocks", "/masterAuthorizedNetworksConfig/cidrBlocks", &[
            Argument("cidr_block", Needed, "/cidrBlock"),
            Argument("display_name", Text, "/displayName"),
        ]),
    ]),
    Argument("min_master_version", Text, "/initialClusterVersion"),
    Argument("monitoring_service", Text, "/monitoringService"),
    Argument("network", Text, "/network"),
    One("network_policy", &[
        Argument("enabled", Flag, "/networkPolicy/enabled"),
        Argument("provider", Text, "/networkPolicy/provider"),
    ]),
    Argument("networking_mode", Text, ""),
    Argument("node_locations", Texts, "/locations"),
    One("private_cluster_config", &[
        Argument("enable_private_endpoint", Flag, "/privateClusterConfig/enablePrivateEndpoint"),
        Argument("enable_private_nodes", Flag, "/privateClusterConfig/enablePrivateNodes"),
        toggle!("master_global_access_config", "enabled", "/privateClusterConfig/masterGlobalAccessConfig"),
        Argument("master_ipv4_cidr_block", Text, "/privateClusterConfig/masterIpv4CidrBlock"),
    ]),
    One("release_channel", &[Argument("channel", Needed, "/releaseChannel/channel")]),
    Argument("remove_default_node_pool", Flag, ""),
    Argument("resource_labels", Labels, "/resourceLabels"),
    Argument("subnetwork", Text, "/subnetwork"),
    toggle!("vertical_pod_autoscaling", "enabled", "/verticalPodAutoscaling"),
    One("workload_identity_config", &[Argument("workload_pool", Text, "/workloadIdentityConfig/workloadPool")]),
];

const NODES: &[Entry] = &[
    Argument("boot_disk_kms_key", Text, "/config/bootDiskKmsKey"),
    Argument("disk_size_gb", Number, "/config/diskSizeGb"),
    Argument("disk_type", Text, "/config/diskType"),
    Many("guest_accelerator", "/config/accelerators", &[
        Argument("count", Number, "/acceleratorCount"),
        Argument("type", Needed, "/acceleratorType"),
    ]),
    Argument("image_type", Text, "/config/imageType"),
    Argument("labels", Settings, "/config/labels"),
    Argument("local_ssd_count", Number, "/config/localSsdCount"),
    Argument("machine_type", Text, "/config/machineType"),
    Argument("metadata", Settings, "/config/metadata"),
    Argument("min_cpu_platform", Text, "/config/minCpuPlatform"),
    Argument("oauth_scopes", Texts, "/config/oauthScopes"),
    Argument("preemptible", Switch(false), "/config/preemptible"),
    Argument("service_account", Text, "/config/serviceAccount"),
    One("shielded_instance_config", &[
        Argument("enable_integrity_monitoring", Switch(true), "/config/shieldedInstanceConfig/enableIntegrityMonitoring"),
        Argument("enable_secure_boot", Switch(false), "/config/shieldedInstanceConfig/enableSecureBoot"),
    ]),
    Argument("tags", AllTexts, "/config/tags"),
    Many("taint", "/config/taints", &[
        Argument("effect", Needed, "/effect"),
        Argument("key", Needed, "/key"),
        Argument("value", Needed, "/value"),
    ]),
    One("workload_metadata_config", &[Argument("mode", Needed, "/config/workloadMetadataConfig/mode")]),
];

pub const NODE_POOL: &[Entry] = &[
    One("autoscaling", &[
        Implies("/autoscaling/enabled"),
        Argument("max_node_count", Number, "/autoscaling/maxNodeCount"),
        Argument("min_node_count", Number, "/autoscaling/minNodeCount"),
    ]),
    Argument("cluster", Needed, ""),
    Argument("initial_node_count", Number, "/initialNodeCount"),
    One("management", &[
        Argument("auto_repair", Switch(true), "/management/autoRepair"),
        Argument("auto_upgrade", Switch(true), "/management/autoUpgrade"),
    ]),
    Argument("max_pods_per_node", Number, "/maxPodsConstraint/maxPodsPerNode"),
    One("node_config", NODES),
    Argument("node_count", Number, "/initialNodeCount"),
    Argument("node_locations", Texts, "/locations"),
    One("upgrade_settings", &[
        Argument("max_surge", Number, "/upgradeSettings/maxSurge"),
        Argument("max_unavailable", Number, "/upgradeSettings/maxUnavailable"),
    ]),
    Argument("version", Text, "/version"),
];

pub const BUCKET: &[Entry] = &[
    Many("cors", "/cors", &[
        Argument("max_age_seconds", Span, "/maxAge"),
        Argument("method", Texts, "/methods"),
        Argument("origin", Texts, "/origins"),
        Argument("response_header", Texts, "/responseHeaders"),
    ]),
    Argument("default_event_based_hold", Switch(false), "/defaultEventBasedHold"),
    One("encryption", &[Argument("default_kms_key_name", Needed, "/encryption/defaultKmsKeyName")]),
    Argument("force_destroy", Switch(false), ""),
    Argument("labels", Labels, "/labels"),
    Many("lifecycle_rule", "/lifecycle/rules", &[
        One("action", &[
            Argument("storage_class", Text, "/action/storageClass"),
            Argument("type", Needed, "/action/type"),
        ]),
        One("condition", &[
            Argument("age", Number, "/condition/ageInDays"),
            Argument("matches_storage_class", Texts, "/condition/matchesStorageClasses"),
            Argument("num_newer_versions", Number, "/condition/numNewerVersions"),
        ]),
    ]),
    Argument("location", Needed, "/location"),
    One("logging", &[
        Argument("log_bucket", Needed, "/logging/logBucket"),
        Argument("log_object_prefix", Text, "/logging/logObjectPrefix"),
    ]),
    Argument("requester_pays", Switch(false), "/requesterPays"),
    One("retention_policy", &[Argument("retention_period", Number, "/retentionPolicy/retentionPeriodSeconds")]),
    Argument("storage_class", Text, "/storageClass"),
    Argument("uniform_bucket_level_access", Flag, "/bucketPolicyOnly/enabled"),
    One("versioning", &[Argument("enabled", Flag, "/versioningEnabled")]),
    One("website", &[
        Argument("main_page_suffix", Text, "/website/mainPageSuffix"),
        Argument("not_found_page", Text, "/website/notFoundPage"),
    ]),
];
