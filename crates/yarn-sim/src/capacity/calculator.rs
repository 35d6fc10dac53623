//! How sizes compare.

use std::cmp::Ordering;

use yarn_api::Resource;

use super::Refusal;
use super::settings::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Calculator {
    /// Hadoop's default: only memory counts.
    Memory,
    /// The largest share of the cluster counts first.
    Dominant,
}

const PACKAGE: &str = "org.apache.hadoop.yarn.util.resource";

impl Calculator {
    pub(super) fn read(settings: &Settings, types: &[String]) -> Result<Self, Refusal> {
        let setting = settings.scheduler("resource-calculator");
        let class = setting.text().map(str::trim);
        match class.map(|class| class.rsplit_once('.').unwrap_or(("", class))) {
            Some((PACKAGE, "DominantResourceCalculator")) => Ok(Self::Dominant),
            None | Some((PACKAGE, "DefaultResourceCalculator")) => match types.get(2) {
                None => Ok(Self::Memory),
                Some(third) => Err(setting.refuse(format!(
                    "the resource type {third} needs {PACKAGE}.DominantResourceCalculator; the default one knows only \
                     memory and vcores"
                ))),
            },
            Some((package, name)) if package.is_empty() || package.starts_with("org.apache.hadoop") => Err(setting
                .refuse(format!(
                    "Hadoop has no such class as this {name}; it has {PACKAGE}.DefaultResourceCalculator and \
                     {PACKAGE}.DominantResourceCalculator"
                ))),
            Some(_) => {
                setting.warn("this calculator is not Hadoop's; the figures assume that it works like the dominant one");
                Ok(Self::Dominant)
            }
        }
    }

    pub fn compare(self, cluster: &Resource, left: &Resource, right: &Resource) -> Ordering {
        match self {
            Self::Memory => left.memory_mb().cmp(&right.memory_mb()),
            // With nothing to take a share of, sizes that each exceed the other somewhere are equal.
            Self::Dominant if is_empty(cluster) => right.fits_in(left).cmp(&left.fits_in(right)),
            Self::Dominant => shares(cluster, left).partial_cmp(&shares(cluster, right)).unwrap_or(Ordering::Equal),
        }
    }

    /// Like Hadoop's, the dominant calculator can answer NaN or infinity.
    pub fn divide(self, cluster: &Resource, part: &Resource, whole: &Resource) -> f32 {
        let dominant = |size| shares(cluster, size).first().map_or(0.0, |share| share.max(0.0));
        match self {
            Self::Memory if whole.memory_mb() == 0 => 0.0,
            Self::Memory => part.memory_mb() as f32 / whole.memory_mb() as f32,
            Self::Dominant => (dominant(part) / dominant(whole)) as f32,
        }
    }

    /// A queue's `capacity` as the scheduler reports it.
    pub(super) fn fraction(self, cluster: &Resource, part: &Resource, whole: &Resource) -> f32 {
        Some(self.divide(cluster, part, whole)).filter(|fraction| !fraction.is_infinite()).unwrap_or(0.0)
    }
}

pub fn is_empty(size: &Resource) -> bool {
    size.iter().all(|(_, amount)| amount == 0)
}

/// Largest first, without the resources that the cluster lacks.
fn shares(cluster: &Resource, size: &Resource) -> Vec<f64> {
    let present = cluster.iter().filter(|(_, total)| *total != 0);
    let mut shares: Vec<_> = present.map(|(name, total)| size.get(name) as f64 / total as f64).collect();
    shares.sort_by(|a, b| b.total_cmp(a));
    shares
}
