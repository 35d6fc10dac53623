//! What the file asks for one queue in one partition.

use yarn_api::Resource;

use super::settings::{Setting, Settings};
use super::value::{self, Amount, Reading, Unit, Vector};
use super::{Kind, Mode, Queue, Refusal, Tree};

const MAX_WEIGHT: f32 = 10_000.0;

/// Hadoop reads a capacity in every notation at once; the mode decides which reading counts.
#[derive(Clone, Debug)]
pub struct Configured {
    /// A bare percentage, from 0 to 1; else 0.
    pub share: f32,
    /// A bare percentage, usually from 0 to 1; else 1.
    pub max_share: f32,
    pub weight: Option<f32>,
    /// Whether the capacity is written in absolute form, even if it comes to nothing.
    pub is_absolute: bool,
    pub absolute_min: Option<Resource>,
    pub absolute_max: Option<Resource>,
    pub vector: Option<Vector>,
    pub max_vector: Option<Vector>,
    /// How much of the queue application masters may take.
    pub am_share: f32,
}

impl Configured {
    pub(super) fn read(settings: &Settings, tree: &Tree, queue: &Queue, partition: &str) -> Result<Self, Refusal> {
        const AM_SHARE: &str = "maximum-am-resource-percent";
        let setting = |key| settings.partition(&queue.path, partition, key);
        let (min, max) = (setting("capacity"), setting("maximum-capacity"));
        let am_share = setting(AM_SHARE).or(settings.queue(&queue.path, AM_SHARE)).or(settings.scheduler(AM_SHARE));
        let parent = queue.parent.map(|parent| &tree.queues[parent]);
        let types = &tree.resource_types;
        let (is_legacy, is_root) = (tree.mode == Mode::Legacy, parent.is_none());
        let percent = |share: f32| Amount { value: (share * 100.0).into(), unit: Unit::Percent };
        let vector = |setting| match is_root {
            true => Ok(Some(value::same_for_all(percent(1.0), types))),
            false => accept(setting, |text| value::vector(text, types), !is_legacy),
        };

        let mut configured = Self {
            share: if is_root { 1.0 } else { percentage(&min, 0.0)? },
            max_share: match partition {
                "" => unchecked_maximum(&max)?,
                _ if is_root => 1.0,
                _ => percentage(&max, 100.0)?,
            },
            weight: weight(&min)?,
            is_absolute: min.text().is_some_and(value::is_absolute),
            absolute_min: accept(&min, |text| value::absolute(text, types), is_legacy && !is_root)?,
            absolute_max: accept(&max, |text| value::absolute(text, types), is_legacy)?,
            vector: vector(&min)?,
            max_vector: vector(&max)?,
            am_share: am_share.float(0.1)?,
        };
        if queue.kind == Kind::Reservable {
            configured.vector = Some(value::same_for_all(percent(configured.share), types));
            configured.max_vector = Some(value::same_for_all(percent(configured.max_share), types));
        }
        configured.weight = configured.vector.as_ref().and_then(common_weight).or(configured.weight);

        let above = parent.and_then(|parent| parent.configured.get(partition));
        configured.bound(tree, above.and_then(|above| above.absolute_max.as_ref()), &min, &max)?;
        if is_root {
            return Ok(configured);
        }
        match tree.mode {
            Mode::Legacy => configured.check_legacy(above.is_some(), &min, &max)?,
            Mode::Vector => configured.check_vector(above.is_some(), &max)?,
        }
        if min.text().is_some() && !queue.may_use(partition) && configured.asks_for_something() {
            min.warn(format!("the queue gets this share but cannot use it: accessible-node-labels lacks {partition}"));
        }
        Ok(configured)
    }

    /// Hadoop checks these at its start, so on an empty cluster.
    fn bound(&mut self, tree: &Tree, above: Option<&Resource>, min: &Setting, max: &Setting) -> Result<(), Refusal> {
        let exceeds = |size, limit| tree.calculator.compare(&Resource::default(), size, limit).is_gt();
        if let (Some(own), Some(above)) = (&self.absolute_max, above)
            && exceeds(own, above)
        {
            let cause = format!("the maximum {} exceeds the parent's, {}", tree.show(own), tree.show(above));
            return Err(max.refuse(cause));
        }
        let most = self.absolute_max.clone().or_else(|| self.absolute_min.as_ref().and(above).cloned());
        let least = &self.absolute_min.clone().unwrap_or_default();
        if let Some(most) = most.as_ref().filter(|most| exceeds(least, most)) {
            let cause = format!("the minimum {} exceeds the maximum {}", tree.show(least), tree.show(most));
            return Err(if self.absolute_min.is_some() { min } else { max }.refuse(cause));
        }
        self.absolute_max = most;
        Ok(())
    }

    fn check_legacy(&self, parent_has_partition: bool, min: &Setting, max: &Setting) -> Result<(), Refusal> {
        if self.is_absolute && !parent_has_partition {
            return Err(min.refuse("the capacity is absolute, but the parent has no capacity in this partition"));
        }
        match max.text().map(value::is_absolute) {
            Some(true) if !self.is_absolute => {
                max.warn("Hadoop ignores an absolute maximum unless the capacity is absolute too")
            }
            Some(false) if self.is_absolute && self.max_share != 1.0 => {
                max.warn("Hadoop ignores a percentage as the maximum of an absolute capacity");
            }
            _ if self.max_share < self.share => {
                max.warn("the maximum is below the capacity, and Hadoop does not object")
            }
            _ if self.max_share > 1.0 => max.warn("the maximum is above 100 percent, and Hadoop does not cap it"),
            _ => {}
        }
        Ok(())
    }

    fn check_vector(&self, parent_has_partition: bool, max: &Setting) -> Result<(), Refusal> {
        let has_weight = self.max_vector.iter().flat_map(Vector::values).any(|amount| amount.unit == Unit::Weight);
        if has_weight && parent_has_partition && self.vector.is_some() {
            return Err(max.refuse("a maximum cannot be a weight; give a percentage or an amount"));
        }
        Ok(())
    }

    fn asks_for_something(&self) -> bool {
        self.vector.iter().flat_map(Vector::values).any(|amount| amount.value > 0.0)
    }
}

/// A reader's refusal always counts; its surprises only if its reading is the one in use.
fn accept<T>(
    setting: &Setting,
    reader: impl Fn(&str) -> Result<Reading<T>, String>,
    in_use: bool,
) -> Result<Option<T>, Refusal> {
    let Some(text) = setting.text() else { return Ok(None) };
    let reading = reader(text).map_err(|cause| setting.refuse(cause))?;
    if in_use && !reading.surprises.is_empty() {
        setting.warn(reading.surprises.join("; "));
    }
    Ok(reading.value)
}

fn is_bracketed(text: &str) -> bool {
    value::is_absolute(text) || value::is_vector(text)
}

fn percentage(setting: &Setting, default: f32) -> Result<f32, Refusal> {
    let is_bare = setting.text().is_some_and(|text| !is_bracketed(text) && !text.ends_with('w'));
    let percent = if is_bare { setting.float(default)? } else { default };
    if !(0.0..=100.0).contains(&percent) {
        return Err(setting.refuse(format!("{percent} is outside 0 to 100")));
    }
    Ok(percent / 100.0)
}

/// Only in the default partition does a maximum go unchecked, and -1 mean "no limit".
fn unchecked_maximum(setting: &Setting) -> Result<f32, Refusal> {
    let percent = if setting.text().is_some_and(is_bracketed) { 100.0 } else { setting.float(100.0)? };
    Ok(if percent == -1.0 { 1.0 } else { percent / 100.0 })
}

fn weight(setting: &Setting) -> Result<Option<f32>, Refusal> {
    let Some(digits) = setting.text().and_then(|text| text.strip_suffix('w')) else { return Ok(None) };
    match value::float(digits).map_err(|cause| setting.refuse(cause))? {
        -1.0 => Ok(None),
        weight @ 0.0..=MAX_WEIGHT => Ok(Some(weight)),
        weight => Err(setting.refuse(format!("the weight {weight} is outside 0 to {MAX_WEIGHT}"))),
    }
}

/// `[memory=2w,vcores=2w]` is the weight 2, even in legacy mode.
fn common_weight(vector: &Vector) -> Option<f32> {
    let first = vector.values().next().filter(|first| first.unit == Unit::Weight)?;
    vector.values().all(|amount| amount == first).then_some(first.value as f32)
}
