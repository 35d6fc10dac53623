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
    GetNewApplication = "getNewApplication",
    SubmitApplication = "submitApplication",
    GetApplicationReport = "getApplicationReport",
    GetApplicationAttempts = "getApplicationAttempts",
    GetApplicationAttemptReport = "getApplicationAttemptReport",
    GetContainers = "getContainers",
    GetContainerReport = "getContainerReport",
    ForceKillApplication = "forceKillApplication",
    MoveApplicationAcrossQueues = "moveApplicationAcrossQueues",
    UpdateApplicationPriority = "updateApplicationPriority",
    UpdateApplicationTimeouts = "updateApplicationTimeouts",
    FailApplicationAttempt = "failApplicationAttempt",
    SignalToContainer = "signalToContainer",
    GetApplications = "getApplications",
    GetClusterMetrics = "getClusterMetrics",
    GetClusterNodes = "getClusterNodes",
    GetQueueInfo = "getQueueInfo",
    GetQueueUserAcls = "getQueueUserAcls",
    GetClusterNodeLabels = "getClusterNodeLabels",
    GetLabelsToNodes = "getLabelsToNodes",
    GetNodeToLabels = "getNodeToLabels",
    GetClusterNodeAttributes = "getClusterNodeAttributes",
    GetAttributesToNodes = "getAttributesToNodes",
    GetNodesToAttributes = "getNodesToAttributes",
    GetResourceTypeInfo = "getResourceTypeInfo",
    GetResourceProfiles = "getResourceProfiles",
    GetResourceProfile = "getResourceProfile",
    GetNewReservation = "getNewReservation",
    SubmitReservation = "submitReservation",
    UpdateReservation = "updateReservation",
    DeleteReservation = "deleteReservation",
    ListReservations = "listReservations",
    GetDelegationToken = "getDelegationToken",
    RenewDelegationToken = "renewDelegationToken",
    CancelDelegationToken = "cancelDelegationToken",
}
