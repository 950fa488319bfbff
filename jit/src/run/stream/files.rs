//! Chunks of .npy files. Each file is read or written once, from start to end, so a pipe serves.

use super::threads::{Chunk, Supply};
use crate::array::npy::Header;
use crate::{Array, Error, Result};
use std::fs::File;
use std::io::{self, Cursor, Read, Write};
use std::path::Path;
use std::sync::mpsc::{self, Receiver, Sender};

/// A .npy file whose header has been read.
pub(crate) struct InputFile<'a> {
    pub path: &'a Path,
    pub header: Header,
    data: Box<dyn Read + Send>,
    /// The bytes that have been read after the header.
    read: usize,
}

impl<'a> InputFile<'a> {
    pub fn open(path: &'a Path) -> Result<InputFile<'a>> {
        let mut file = File::open(path).map_err(Error::file(path))?;
        let header = Header::read(&mut file).map_err(Error::file(path))?;
        Ok(InputFile { path, header, data: Box::new(file), read: 0 })
    }

    /// The same elements in C order. That takes memory for them all if the file has the other.
    pub(super) fn in_c_order(mut self) -> Result<InputFile<'a>> {
        if self.header.fortran_order {
            let array = Array::read_data(&self.header, &mut self.data);
            self.data = Box::new(Cursor::new(array.map_err(Error::file(self.path))?.into_bytes()));
            self.header = Header { fortran_order: false, big_endian: false, ..self.header };
        }
        Ok(self)
    }

    fn take(&mut self, count: usize) -> io::Result<Vec<u8>> {
        let part = self.read..self.read + count * self.header.element.size();
        self.read = part.end;
        let mut bytes = Vec::with_capacity(part.len());
        self.header.read_part(&mut self.data, part, &mut bytes)?;
        Ok(bytes)
    }
}

type Writer<'a> = &'a mut (dyn Write + Send);

/// The files of a job. The writer goes from each chunk to the next, which keeps results in order.
pub(super) struct Files<'a> {
    inputs: Vec<InputFile<'a>>,
    /// With the size of its elements.
    output: (&'a Path, usize),
    writer: Receiver<Writer<'a>>,
}

impl<'a> Files<'a> {
    pub fn new(
        inputs: Vec<InputFile<'a>>,
        output: (&'a Path, usize),
        writer: Writer<'a>,
    ) -> Files<'a> {
        let (first, receiver) = mpsc::channel();
        first.send(writer).expect("the receiver is at hand");
        Files { inputs, output, writer: receiver }
    }
}

pub(super) struct FileChunk<'a> {
    inputs: Vec<Vec<u8>>,
    output: &'a Path,
    output_bytes: usize,
    from_previous: Receiver<Writer<'a>>,
    to_next: Sender<Writer<'a>>,
}

impl<'a> Supply for Files<'a> {
    type Chunk = FileChunk<'a>;

    fn take(&mut self, count: usize) -> Result<FileChunk<'a>> {
        let (to_next, next) = mpsc::channel();
        let from_previous = std::mem::replace(&mut self.writer, next);
        let read = |input: &mut InputFile| input.take(count).map_err(Error::file(input.path));
        let inputs = self.inputs.iter_mut().map(read).collect::<Result<_>>()?;
        let (output, output_bytes) = (self.output.0, count * self.output.1);
        Ok(FileChunk { inputs, output, output_bytes, from_previous, to_next })
    }
}

impl Chunk for FileChunk<'_> {
    fn fill(self, work: impl FnOnce(&[&[u8]], &mut [u8]) -> Result<()>) -> Result<()> {
        let mut output = vec![0; self.output_bytes];
        work(&self.inputs.iter().map(Vec::as_slice).collect::<Vec<_>>(), &mut output)?;
        // No writer comes if an earlier chunk has failed, and that chunk's error is the one shown.
        let writer = self.from_previous.recv().map_err(|_| Error::Cancelled)?;
        writer.write_all(&output).map_err(Error::file(self.output))?;
        // If nobody takes it, the next chunk has failed, and says why itself.
        let _ = self.to_next.send(writer);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::library::Conversion;
    use crate::run::Progress;
    use crate::{CastOptions, Caster, ElementType, Format};

    #[test]
    fn a_bad_element_of_a_fortran_file_is_named_in_c_order() {
        let folder = tempfile::tempdir().unwrap();
        let [input, output] = ["in.npy", "out.npy"].map(|name| folder.path().join(name));
        let mut bytes = Vec::new();
        Header::write(&mut bytes, ElementType::F32, &[2, 3], true).unwrap();
        // The second element in the file is the first of the second row.
        bytes.extend(Array::from(&[0.0, f32::NAN, 0.0, 0.0, 0.0, 0.0]).bytes());
        std::fs::write(&input, bytes).unwrap();

        let without_nan = CastOptions::new(Format { infinities: false, ..Format::new(4, 3) });
        let options = CastOptions { conversion: Conversion::Encode, ..without_nan };
        let outcome = Caster::new(&options).unwrap().cast_file(input, output, Progress::ignore);
        assert!(matches!(outcome, Err(Error::Element { index: 3, .. })), "{outcome:?}");
    }
}
