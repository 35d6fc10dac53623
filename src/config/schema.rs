//! The JSON Schema of the config file, for editors and linters. Its descriptions are the comments on the sections.

use std::time::Duration;

use schemars::generate::SchemaSettings;
use schemars::transform::transform_subschemas;
use schemars::{Schema, json_schema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::file::File;

/// In draft 7, the newest that every TOML editor reads.
pub fn schema() -> Schema {
    let settings = SchemaSettings::draft07().with_transform(drop_nulls).with_transform(spell_durations);
    let mut schema = settings.into_generator().into_root_schema_for::<File>();
    if let Some(duration) = schema.pointer_mut("/definitions/Duration") {
        *duration = json_schema!({
            "description": "A duration with its unit, such as \"500ms\", \"10s\" or \"7d\".",
            "type": "string",
            "pattern": r"^\s*(0|([0-9.]+\s*[a-zA-Zµ]+\s*)+)\s*$",
        })
        .into();
    }
    schema
}

/// For TOML and queries, which have no null: an optional value is simply absent.
pub fn drop_nulls(schema: &mut Schema) {
    if let Some(fields) = schema.as_object_mut() {
        fields.retain(|key, value| !(key == "default" && value.is_null()));
        for (key, null) in [("type", "null".into()), ("enum", Value::Null), ("anyOf", json!({ "type": "null" }))] {
            if let Some(Value::Array(choices)) = fields.get_mut(key) {
                choices.retain(|choice| *choice != null);
            }
        }
        if let Some(Value::Array(types)) = fields.get("type")
            && let [only] = types.as_slice()
        {
            fields.insert("type".to_owned(), only.clone());
        }
    }
    transform_subschemas(&mut drop_nulls, schema);
}

fn spell_durations(schema: &mut Schema) {
    if let Some(default) = schema.get_mut("default")
        && let Ok(duration) = Duration::deserialize(&*default)
    {
        *default = match duration.as_secs() {
            seconds @ 1.. if seconds % 86_400 == 0 => format!("{}d", seconds / 86_400),
            _ => humantime::format_duration(duration).to_string(),
        }
        .into();
    }
    transform_subschemas(&mut spell_durations, schema);
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_copy_in_router_config_is_fresh() {
        let copy = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/router-config/heddle.schema.json"));

        assert!(
            copy.unwrap().trim_end() == format!("{:#}", super::schema().as_value()),
            "run `cargo run -- config-schema > router-config/heddle.schema.json`"
        );
    }
}
