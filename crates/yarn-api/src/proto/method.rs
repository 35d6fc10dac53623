//! The methods of an RM's protocols for clients, masters and administrators, and of a JobHistory server's.

macro_rules! methods {
    ($protocol:ident: $($method:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum $protocol {
            $($method,)*
        }

        impl $protocol {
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

methods! { Method:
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

methods! { MasterMethod:
    Register = "registerApplicationMaster",
    Allocate = "allocate",
    Finish = "finishApplicationMaster",
}

methods! { AdminMethod:
    RefreshQueues = "refreshQueues",
    RefreshNodes = "refreshNodes",
    RefreshNodesResources = "refreshNodesResources",
    RefreshSuperUserGroupsConfiguration = "refreshSuperUserGroupsConfiguration",
    RefreshUserToGroupsMappings = "refreshUserToGroupsMappings",
    RefreshAdminAcls = "refreshAdminAcls",
    RefreshServiceAcls = "refreshServiceAcls",
    RefreshClusterMaxPriority = "refreshClusterMaxPriority",
    AddToClusterNodeLabels = "addToClusterNodeLabels",
    RemoveFromClusterNodeLabels = "removeFromClusterNodeLabels",
    UpdateNodeResource = "updateNodeResource",
    ReplaceLabelsOnNodes = "replaceLabelsOnNodes",
    MapAttributesToNodes = "mapAttributesToNodes",
    CheckForDecommissioningNodes = "checkForDecommissioningNodes",
    GetGroupsForUser = "getGroupsForUser",
}

methods! { HistoryMethod:
    JobReport = "getJobReport",
    Counters = "getCounters",
    TaskAttemptCompletionEvents = "getTaskAttemptCompletionEvents",
    TaskReports = "getTaskReports",
    TaskReport = "getTaskReport",
    TaskAttemptReport = "getTaskAttemptReport",
    Diagnostics = "getDiagnostics",
}
