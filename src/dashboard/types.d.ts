// What the gateway's routes answer, as far as the dashboard reads it. Only the type checker sees this file.

type Child = Node | string | number | false | null | undefined | Child[];
type Amounts = Record<string, number>;
/** An RM's JSON has a lone item where a list has one, and nothing where it has none. */
type Several<T> = T[] | T | null | undefined;

interface View {
  title: string;
  content: Child;
}

interface Session {
  user: string | null;
  kerberos: boolean;
  operator: boolean;
  denial: string | null;
}

interface Member {
  name: string;
  health: string;
  submit_error: string | null;
  intent: string;
  version: string | null;
  resource_managers: { url: string; health: string; error: string | null }[];
}

interface Point {
  time: number;
  memory: number;
  vcores: number;
}

interface Sample {
  time: number;
  used_mb: number;
  total_mb: number;
  used_vcores: number;
  total_vcores: number;
  running: number;
  waiting: number;
  nodes: number;
  unhealthy_nodes: number;
  lost_nodes: number;
}

interface Loads {
  time: number;
  clusters: Record<
    string,
    { latest: Sample | null; history: Point[]; last_error: { time: number; message: string } | null }
  >;
}

interface ResourceRecord {
  memory: number | string;
  vCores: number | string;
  resourceInformations?: { resourceInformation: Several<{ name: string; value: number | string }> };
}

type Metrics = Record<
  | `apps${"Running" | "Pending" | "Completed" | "Failed" | "Killed"}`
  | `${"allocated" | "total"}${"MB" | "VirtualCores"}`
  | `${"active" | "unhealthy" | "lost" | "decommissioning"}Nodes`
  | `containers${"Allocated" | "Pending"}`,
  number
> & {
  crossPartitionMetricsAvailable?: boolean;
  totalUsedResourcesAcrossPartition?: ResourceRecord;
  totalClusterResourcesAcrossPartition?: ResourceRecord;
  totalAllocatedContainersAcrossPartition?: number;
};

interface Listing<Row> {
  age_ms: number;
  total: number;
  matching: number;
  offset: number;
  facets: Record<string, { value: string; count: number }[]>;
  rows: Row[];
}

type ApplicationRow = Record<"cluster" | "id" | "name" | "user" | "queue" | "type" | "state" | "final_status", string> &
  Record<"progress" | "started" | "elapsed" | "memory_mb" | "vcores" | "containers", number>;

type NodeRow = Record<"cluster" | "id" | "web" | "state" | "rack" | "label" | "version" | "health_report", string> &
  Record<"last_health_update" | "containers" | `${"used" | "available"}_${"mb" | "vcores"}`, number> &
  Record<"used_other" | "available_other", Amounts>;

interface PartitionLoad {
  nodes: number;
  used: Amounts;
  total: Amounts;
  scarcest: string;
}

type Partitions = Record<string, PartitionLoad & { members: Record<string, PartitionLoad> }>;

type Application = Record<"id" | "name" | "user" | "queue" | "state" | "finalStatus" | "applicationType", string> &
  Partial<Record<"diagnostics" | "applicationTags" | "trackingUrl" | "amContainerLogs", string>> &
  Partial<Record<"amHostHttpAddress" | "appNodeLabelExpression" | "logAggregationStatus", string>> &
  Record<"progress" | "priority" | "startedTime" | "finishedTime" | "elapsedTime", number> &
  Record<"allocatedMB" | "allocatedVCores" | "runningContainers" | "memorySeconds" | "vcoreSeconds", number> &
  Record<"numNonAMContainerPreempted" | "numAMContainerPreempted", number> & {
    resourceInfo?: { resourceUsagesByPartition: Several<{ used: ResourceRecord }> };
    timeouts?: { timeout: Several<{ expiryTime: string }> };
  };

interface Attempt {
  id: number;
  appAttemptId: string;
  appAttemptState?: string;
  startTime: number;
  finishedTime: number;
  nodeId?: string;
  containerId?: string;
  logsLink?: string;
  blacklistedNodes?: string;
}

type Container = Record<
  "containerId" | "containerState" | "assignedNodeId" | "allocatedMB" | "allocatedVCores" | "startedTime" | "logUrl",
  string
>;

interface Decision {
  route: string | null;
  policy: string;
  outcome: "placed" | "held" | "wait" | "refused";
  cluster?: string;
  queue?: string;
  message?: string;
  clusters: { name: string; status: string; reason: string; chance?: number }[];
}

interface Placement {
  id: string;
  cluster: string | null;
  state: string;
  time: number;
  placement: (Decision & { job: { user: string; name: string; queue: string } }) | null;
  span?: Span | null;
}

interface Span {
  at_home: string | null;
  clusters: { name: string; has_part: boolean; containers: number; reason: string | null }[];
}

type AuditRecord = Record<"user" | "from" | "action" | "subject" | "result" | "detail", string> & {
  sequence: number;
  time: number;
  proxy: string | null;
  cluster: string | null;
};

interface Rule {
  name: string | null;
  when: Record<string, string[]>;
  reject: string | null;
  to: string[];
  fallback: string[];
  policy: string;
  hash_by: string;
  weights: Record<string, number>;
  queues: Record<string, string>;
  allow_tag: boolean;
  hold: boolean;
}

type Shares = Record<"used" | "pending" | "reserved" | "min" | "max", Amounts>;
type Counts = Record<"applications" | "running" | "waiting", number>;
type QueueLoad = Shares & Counts & { state: string; containers: number | null; partitions: Record<string, Shares> };

interface Queue extends QueueLoad {
  path: string;
  members: Record<string, QueueLoad>;
  users: Record<string, Counts & { used: Amounts; members: Record<string, unknown> }>;
  queues: Queue[];
}

interface Queues {
  root: Queue;
  counted: Record<string, string[]>;
}

interface Why {
  cluster: string | null;
  cause: string | null;
  explanation: string;
  diagnostics: string;
}

type HeldJob = Record<"id" | "user" | "queue" | "name" | "reason", string> & {
  place: number | null;
  master: Amounts;
  waited_ms: number;
};

interface Quota {
  name: string;
  user: string | null;
  limits: Amounts;
  used: Amounts;
  held: number;
}

interface Pool {
  hold: boolean;
  held: number;
  longest_wait_ms: number;
  total: number;
  jobs: HeldJob[];
  quotas: Quota[];
  uncounted: Record<string, string>;
  misplaced: (Record<"queue" | "waiting_on" | "room_on", string> & { jobs: number })[];
}

interface SchedulerQueue {
  queuePath?: string;
  queueName?: string;
  hideReservationQueues?: boolean;
  queues?: { queue: Several<SchedulerQueue> };
}

interface Reservation {
  "reservation-id": string;
  user: string;
  "resource-allocations": Several<{ resource: ResourceRecord; startTime: string; endTime: string }>;
  "reservation-definition": Record<"reservation-name" | "arrival" | "deadline" | "recurrence-expression", string>;
}

type Usage = Record<"jobs" | "memory_seconds" | "vcore_seconds" | "gpu_seconds", number>;

interface Gap {
  cluster: string;
  from: number;
  to: number | null;
  may_lack_jobs: boolean;
  cause: string;
}

interface UsageReport {
  usage: (Usage & Record<string, string | number>)[];
  gaps: Gap[];
}

type EndedJob = Usage &
  Record<"id" | "name" | "user" | "queue" | "cluster" | "final_status", string> &
  Record<"started" | "finished", number>;
