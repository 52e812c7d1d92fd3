//! Writes Parquet files into memory, a row group at a time. The encodings are parquet-rs's.

mod column;
mod shred;

use std::sync::Arc;

use ferro_vector::{Batch, Error, Result};
use parquet::basic::{Compression, GzipLevel, ZstdLevel};
use parquet::file::metadata::{FileMetaData, ParquetMetaDataReader};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;

use column::ChunkWriter;

/// What all files of one write have in common.
pub struct WriteOptions {
    /// Of a file without rows.
    template: FileMetaData,
    compression: Compression,
    /// Whether a value from before the Gregorian calendar is an error: of other types, and of INT96.
    refuses_ancient: [bool; 2],
}

impl WriteOptions {
    pub fn new(footer: &[u8], codec: &str, refuses_ancient: [bool; 2]) -> Result<Self> {
        let template = ParquetMetaDataReader::decode_metadata(footer)
            .map_err(Error::invalid)?
            .file_metadata()
            .clone();
        let compression = match codec {
            "SNAPPY" => Compression::SNAPPY,
            "GZIP" => Compression::GZIP(GzipLevel::default()),
            "ZSTD" => Compression::ZSTD(ZstdLevel::try_new(3).map_err(Error::invalid)?),
            _ => codec.parse().map_err(Error::invalid)?,
        };
        Ok(Self { template, compression, refuses_ancient })
    }

    pub fn fields(&self) -> usize {
        self.template.schema().get_fields().len()
    }
}

pub struct FileWriter<'a> {
    options: &'a WriteOptions,
    file: SerializedFileWriter<Vec<u8>>,
    /// For each leaf, if a row group is open.
    chunks: Vec<ChunkWriter>,
}

impl<'a> FileWriter<'a> {
    pub fn new(options: &'a WriteOptions) -> Result<Self> {
        let properties = WriterProperties::builder()
            .set_key_value_metadata(options.template.key_value_metadata().cloned());
        let schema = options.template.schema_descr().root_schema_ptr();
        let file = SerializedFileWriter::new(Vec::new(), schema, Arc::new(properties.build()))
            .map_err(Error::invalid)?;
        Ok(Self { options, file, chunks: Vec::new() })
    }

    /// A row group's first batch decides which of its columns get a dictionary.
    pub fn write(&mut self, batch: &Batch) -> Result<()> {
        let schema = self.options.template.schema_descr();
        let fields = schema.root_schema().get_fields().iter().zip(&batch.columns);
        for (number, leaf) in
            fields.flat_map(|(field, column)| shred::leaves(field, &column.flatten())).enumerate()
        {
            if number == self.chunks.len() {
                self.chunks.push(ChunkWriter::new(
                    schema.column(number),
                    self.options,
                    &leaf.values,
                ));
            }
            self.chunks[number].write(&leaf, self.options)?;
        }
        Ok(())
    }

    /// The encoded bytes of the open row group.
    pub fn size(&self) -> usize {
        self.chunks.iter().map(ChunkWriter::size).sum()
    }

    /// Ends the row group, and returns the file's bytes since the last call.
    pub fn flush(&mut self) -> Result<Vec<u8>> {
        if !self.chunks.is_empty() {
            let mut group = self.file.next_row_group().map_err(Error::invalid)?;
            for chunk in self.chunks.drain(..) {
                chunk
                    .close()
                    .and_then(|(bytes, closed)| group.append_column(&bytes, closed))
                    .map_err(Error::invalid)?;
            }
            group.close().map_err(Error::invalid)?;
        }
        self.file.flush().map_err(Error::invalid)?;
        Ok(std::mem::take(self.file.inner_mut()))
    }

    /// The rest of the file's bytes.
    pub fn finish(mut self) -> Result<Vec<u8>> {
        let mut bytes = self.flush()?;
        bytes.extend(self.file.into_inner().map_err(Error::invalid)?);
        Ok(bytes)
    }
}
