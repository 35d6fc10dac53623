//! Protobuf field numbers, under the names that Hadoop's `.proto` files give them.

/// The first field of a response, which holds its record or its list.
pub const RESULT: u32 = 1;

pub mod application_report {
    pub const APPLICATION_ID: u32 = 1;
    pub const USER: u32 = 2;
    pub const QUEUE: u32 = 3;
    pub const NAME: u32 = 4;
    pub const YARN_APPLICATION_STATE: u32 = 8;
    pub const APP_RESOURCE_USAGE: u32 = 14;
    /// From 1 on.
    pub const STATES: [&str; 8] =
        ["NEW", "NEW_SAVING", "SUBMITTED", "ACCEPTED", "RUNNING", "FINISHED", "FAILED", "KILLED"];
}

pub mod resource_usage_report {
    pub const NUM_USED_CONTAINERS: u32 = 1;
    pub const USED_RESOURCES: u32 = 3;
}

pub mod resource {
    pub const MEMORY: u32 = 1;
    pub const VIRTUAL_CORES: u32 = 2;
}

pub mod node_id {
    pub const HOST: u32 = 1;
    pub const PORT: u32 = 2;
}

pub mod node_report {
    pub const NODE_ID: u32 = 1;
    pub const RACK_NAME: u32 = 3;
    pub const USED: u32 = 4;
    pub const CAPABILITY: u32 = 5;
    pub const NUM_CONTAINERS: u32 = 6;
    pub const NODE_LABELS: u32 = 10;
}

pub mod cluster_metrics {
    pub const NUM_ACTIVE_NMS: u32 = 3;
}

pub mod get_applications_request {
    pub const QUEUES: u32 = 4;
}

pub mod get_queue_info_request {
    pub const QUEUE_NAME: u32 = 1;
    pub const INCLUDE_CHILD_QUEUES: u32 = 3;
    pub const RECURSIVE: u32 = 4;
}

pub mod reservation_list_request {
    pub const QUEUE: u32 = 1;
}

pub mod queue_info {
    pub const QUEUE_NAME: u32 = 1;
    pub const CAPACITY: u32 = 2;
    pub const MAXIMUM_CAPACITY: u32 = 3;
    pub const CURRENT_CAPACITY: u32 = 4;
    pub const CHILD_QUEUES: u32 = 6;
    pub const QUEUE_STATISTICS: u32 = 10;
    pub const QUEUE_CONFIGURATIONS_MAP: u32 = 12;
    pub const QUEUE_PATH: u32 = 15;
}

pub mod queue_statistics {
    pub const ALLOCATED_CONTAINERS: u32 = 16;
}

pub mod queue_configurations_map {
    pub const PARTITION_NAME: u32 = 1;
    pub const QUEUE_CONFIGURATIONS: u32 = 2;
}

pub mod queue_configurations {
    pub const ABSOLUTE_CAPACITY: u32 = 2;
    pub const EFFECTIVE_MIN_CAPACITY: u32 = 6;
}
