//! The methods of the client protocol.

macro_rules! methods {
    ($($method:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Method {
            $($method,)*
        }

        impl Method {
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$method),)*
                    _ => None,
                }
            }

            /// The name on the wire.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$method => $name,)*
                }
            }
        }
    };
}

methods! {
    NewApplication = "getNewApplication",
    Submit = "submitApplication",
    Report = "getApplicationReport",
    Attempts = "getApplicationAttempts",
    AttemptReport = "getApplicationAttemptReport",
    Containers = "getContainers",
    ContainerReport = "getContainerReport",
    Kill = "forceKillApplication",
    Move = "moveApplicationAcrossQueues",
    SetPriority = "updateApplicationPriority",
    SetTimeouts = "updateApplicationTimeouts",
    FailAttempt = "failApplicationAttempt",
    Signal = "signalToContainer",
    Applications = "getApplications",
    Metrics = "getClusterMetrics",
    Nodes = "getClusterNodes",
    Queue = "getQueueInfo",
    QueueAcls = "getQueueUserAcls",
    Labels = "getClusterNodeLabels",
    LabelsToNodes = "getLabelsToNodes",
    NodesToLabels = "getNodeToLabels",
    Attributes = "getClusterNodeAttributes",
    AttributesToNodes = "getAttributesToNodes",
    NodesToAttributes = "getNodesToAttributes",
    ResourceTypes = "getResourceTypeInfo",
    Profiles = "getResourceProfiles",
    Profile = "getResourceProfile",
    NewReservation = "getNewReservation",
    Reserve = "submitReservation",
    UpdateReservation = "updateReservation",
    DeleteReservation = "deleteReservation",
    Reservations = "listReservations",
    GetToken = "getDelegationToken",
    RenewToken = "renewDelegationToken",
    CancelToken = "cancelDelegationToken",
}
