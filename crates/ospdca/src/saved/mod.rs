//! The model file and the checkpoint. Earlier format versions are migrated on load.

mod checkpoint;
mod checkpoint_record;
mod file_header;
mod format_1;
mod format_2;
mod model;
mod model_formats_1_2;
mod model_record;
mod schema_format_2;
mod schema_record;

pub use checkpoint::{load_checkpoint, save_checkpoint};
pub use file_header::{FileKind, detect_file_kind};
pub use model::{SavedModel, save_model};
