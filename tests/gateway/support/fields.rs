//! Protobuf field numbers and enum values, under the names that Hadoop's `.proto` files give them.
//! They are not taken from the gateway's generated code, so that a wrong number there fails a test.

/// The first field of a response, which holds its record or its list.
pub const RESULT: u32 = 1;
/// The first field of a message about one application.
pub const APPLICATION_ID: u32 = 1;

// The call ids of a connection's handshake.
pub const CONNECTION_CONTEXT_CALL_ID: i64 = -3;
pub const SASL_CALL_ID: i64 = -33;

// Fields, by message.

pub mod amrm_token_identifier {
    pub const APP_ATTEMPT_ID: u32 = 1;
    pub const KEY_ID: u32 = 2;
}

pub mod application_attempt_id {
    pub const ATTEMPT_ID: u32 = 2;
}

pub mod application_id {
    pub const ID: u32 = 1;
    pub const CLUSTER_TIMESTAMP: u32 = 2;
}

pub mod application_report {
    pub const APPLICATION_ID: u32 = 1;
    pub const USER: u32 = 2;
    pub const QUEUE: u32 = 3;
    pub const NAME: u32 = 4;
    pub const YARN_APPLICATION_STATE: u32 = 8;
    pub const DIAGNOSTICS: u32 = 10;
    pub const START_TIME: u32 = 11;
    pub const APP_RESOURCE_USAGE: u32 = 14;
    pub const TRACKING_URL: u32 = 9;
    pub const ORIGINAL_TRACKING_URL: u32 = 15;
    pub const AM_RM_TOKEN: u32 = 19;
    pub const UNMANAGED_APPLICATION: u32 = 22;
    /// From 1 on.
    pub const STATES: [&str; 8] =
        ["NEW", "NEW_SAVING", "SUBMITTED", "ACCEPTED", "RUNNING", "FINISHED", "FAILED", "KILLED"];
}

pub mod application_submission_context {
    pub const APPLICATION_NAME: u32 = 2;
    pub const QUEUE: u32 = 3;
    pub const AM_CONTAINER_SPEC: u32 = 5;
    pub const RESOURCE: u32 = 9;
    pub const APPLICATION_TAGS: u32 = 12;
    pub const RESERVATION_ID: u32 = 15;
    pub const APPLICATION_TIMEOUTS: u32 = 18;
}

pub mod application_timeout_map {
    pub const APPLICATION_TIMEOUT_TYPE: u32 = 1;
    pub const TIMEOUT: u32 = 2;
}

pub mod cluster_metrics {
    pub const NUM_NODE_MANAGERS: u32 = 1;
    pub const NUM_ACTIVE_NMS: u32 = 3;
}

pub mod container_id {
    pub const APP_ATTEMPT_ID: u32 = 2;
    pub const ID: u32 = 3;
}

pub mod container_launch_context {
    pub const LOCAL_RESOURCES: u32 = 1;
    pub const ENVIRONMENT: u32 = 4;
    pub const COMMAND: u32 = 5;
}

pub mod get_applications_request {
    pub const USERS: u32 = 3;
    pub const QUEUES: u32 = 4;
    pub const LIMIT: u32 = 5;
    pub const APPLICATION_TAGS: u32 = 10;
    pub const NAME: u32 = 12;
    pub const SCOPE: u32 = 11;
}

pub mod get_cluster_nodes_request {
    pub const NODE_STATES: u32 = 1;
}

pub mod get_queue_info_request {
    pub const QUEUE_NAME: u32 = 1;
    pub const INCLUDE_APPLICATIONS: u32 = 2;
    pub const INCLUDE_CHILD_QUEUES: u32 = 3;
    pub const RECURSIVE: u32 = 4;
    pub const SUB_CLUSTER_ID: u32 = 5;
}

pub mod get_service_status_response {
    pub const STATE: u32 = 1;
}

pub mod ipc_connection_context {
    pub const USER_INFO: u32 = 2;
    pub const PROTOCOL: u32 = 3;
}

pub mod kill_application_response {
    pub const IS_KILL_COMPLETED: u32 = 1;
}

pub mod move_application_across_queues_request {
    pub const TARGET_QUEUE: u32 = 2;
}

pub mod map_entry {
    pub const KEY: u32 = 1;
    pub const VALUE: u32 = 2;
}

pub mod local_resource {
    pub const RESOURCE: u32 = 1;
}

pub mod url {
    pub const SCHEME: u32 = 1;
    pub const HOST: u32 = 2;
    pub const PORT: u32 = 3;
}

pub mod history {
    /// Of a request, a task's id and an attempt's id.
    pub const ID: u32 = 1;
    pub const APP_ID: u32 = 1;
}

pub mod admin {
    pub const REFRESH_QUEUES_SUB_CLUSTER_ID: u32 = 1;
    pub const ADDED_NODE_LABELS: u32 = 2;
    pub const LABEL_NAME: u32 = 1;
    pub const NODE_TO_LABELS: u32 = 1;
    pub const NODE_RESOURCE_MAP: u32 = 1;
    pub const NODE_ID: u32 = 1;
    pub const NODE_LABELS: u32 = 2;
    pub const RESOURCE_OPTION: u32 = 2;
    pub const RESOURCE: u32 = 1;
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
    pub const NODE_STATE: u32 = 7;
    pub const HEALTH_REPORT: u32 = 8;
    pub const LAST_HEALTH_REPORT_TIME: u32 = 9;
    pub const NODE_LABELS: u32 = 10;
}

pub mod queue_configurations {
    pub const ABSOLUTE_CAPACITY: u32 = 2;
    pub const EFFECTIVE_MIN_CAPACITY: u32 = 6;
}

pub mod queue_configurations_map {
    pub const PARTITION_NAME: u32 = 1;
    pub const QUEUE_CONFIGURATIONS: u32 = 2;
}

pub mod queue_info {
    pub const QUEUE_NAME: u32 = 1;
    pub const CAPACITY: u32 = 2;
    pub const MAXIMUM_CAPACITY: u32 = 3;
    pub const CURRENT_CAPACITY: u32 = 4;
    pub const CHILD_QUEUES: u32 = 6;
    pub const APPLICATIONS: u32 = 7;
    pub const QUEUE_STATISTICS: u32 = 10;
    pub const QUEUE_CONFIGURATIONS_MAP: u32 = 12;
    pub const QUEUE_PATH: u32 = 15;
}

pub mod queue_statistics {
    pub const NUM_APPS_SUBMITTED: u32 = 1;
    pub const NUM_APPS_RUNNING: u32 = 2;
    pub const NUM_APPS_KILLED: u32 = 5;
    pub const NUM_ACTIVE_USERS: u32 = 7;
    pub const ALLOCATED_CONTAINERS: u32 = 16;
}

pub mod queue_user_acl_info {
    pub const QUEUE_NAME: u32 = 1;
    pub const USER_ACLS: u32 = 2;
}

pub mod request_header {
    pub const METHOD_NAME: u32 = 1;
    pub const DECLARING_CLASS_PROTOCOL_NAME: u32 = 2;
    pub const CLIENT_PROTOCOL_VERSION: u32 = 3;
}

pub mod reservation_allocation_state {
    pub const ALLOCATION_REQUESTS: u32 = 2;
}

pub mod reservation_definition {
    pub const RESERVATION_REQUESTS: u32 = 1;
    pub const ARRIVAL: u32 = 2;
    pub const DEADLINE: u32 = 3;
    pub const RESERVATION_NAME: u32 = 4;
}

pub mod reservation_delete_request {
    pub const RESERVATION_ID: u32 = 1;
}

pub mod reservation_list_request {
    pub const QUEUE: u32 = 1;
    pub const RESERVATION_ID: u32 = 3;
}

pub mod reservation_request {
    pub const CAPABILITY: u32 = 1;
    pub const DURATION: u32 = 4;
}

pub mod reservation_requests {
    pub const RESERVATION_RESOURCES: u32 = 1;
}

pub mod reservation_submission_request {
    pub const QUEUE: u32 = 1;
    pub const RESERVATION_DEFINITION: u32 = 2;
    pub const RESERVATION_ID: u32 = 3;
}

pub mod reservation_update_request {
    pub const RESERVATION_DEFINITION: u32 = 1;
    pub const RESERVATION_ID: u32 = 2;
}

pub mod resource {
    pub const MEMORY: u32 = 1;
    pub const VIRTUAL_CORES: u32 = 2;
}

pub mod resource_usage_report {
    pub const NUM_USED_CONTAINERS: u32 = 1;
    pub const USED_RESOURCES: u32 = 3;
}

pub mod rpc_caller_context {
    pub const CONTEXT: u32 = 1;
    pub const SIGNATURE: u32 = 2;
}

pub mod rpc_request_header {
    pub const RPC_KIND: u32 = 1;
    pub const RPC_OP: u32 = 2;
    pub const CALL_ID: u32 = 3;
    pub const CLIENT_ID: u32 = 4;
    pub const CALLER_CONTEXT: u32 = 7;
}

pub mod rpc_response_header {
    pub const CALL_ID: u32 = 1;
    pub const STATUS: u32 = 2;
    pub const EXCEPTION_CLASS_NAME: u32 = 4;
    pub const ERROR_MSG: u32 = 5;
}

pub mod rpc_sasl {
    pub const STATE: u32 = 2;
    pub const TOKEN: u32 = 3;
    pub const AUTHS: u32 = 4;
}

pub mod sasl_auth {
    pub const CHALLENGE: u32 = 5;
}

pub mod signal_container_request {
    pub const CONTAINER_ID: u32 = 1;
    pub const COMMAND: u32 = 2;
}

pub mod string_string_map {
    pub const KEY: u32 = 1;
    pub const VALUE: u32 = 2;
}

pub mod submit_application_request {
    pub const APPLICATION_SUBMISSION_CONTEXT: u32 = 1;
}

pub mod user_information {
    pub const EFFECTIVE_USER: u32 = 1;
}

// Values, by enum.

pub mod ha_service_state {
    pub const ACTIVE: i64 = 1;
}

pub mod node_state {
    pub const NS_RUNNING: i64 = 2;
    pub const NS_LOST: i64 = 5;
}

pub mod operation {
    pub const RPC_FINAL_PACKET: i64 = 0;
}

pub mod queue_acl {
    pub const QACL_SUBMIT_APPLICATIONS: i64 = 1;
}

pub mod rpc_kind {
    pub const RPC_PROTOCOL_BUFFER: i64 = 2;
}

pub mod rpc_status {
    pub const SUCCESS: i64 = 0;
    pub const ERROR: i64 = 1;
}

pub mod sasl_state {
    pub const NEGOTIATE: i64 = 1;
    pub const INITIATE: i64 = 2;
}

pub mod signal_container_command {
    pub const OUTPUT_THREAD_DUMP: i64 = 1;
}

pub mod yarn_application_state {
    pub const RUNNING: i64 = 5;
    pub const FINISHED: i64 = 6;
    pub const KILLED: i64 = 8;
}
