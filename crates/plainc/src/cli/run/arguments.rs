//! Turns the `--input` options into the arguments of a call.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::npy::Arrays;
use super::tensor::Tensor;
use super::value::{Parameter, Value};
use super::{check_size, one_line};

/// How many bytes of an option an error shows.
const SHOWN: usize = 200;

/// One argument for each of `parameters`, which are those of the function `name`.
pub fn read(inputs: &[String], name: &str, parameters: &[Parameter]) -> Result<Vec<Value>> {
    let cannot_use = |index: usize| {
        let text: &str = &inputs[index];
        format!("cannot use input {index} ({})", one_line(&text[..text.floor_char_boundary(SHOWN)]))
    };
    let (mut files, mut given) = (HashMap::new(), Vec::new());
    for (index, text) in inputs.iter().enumerate() {
        match arrays(text, &mut files).with_context(|| cannot_use(index))? {
            Some(arrays) => given.extend(arrays.into_iter().map(|array| (index, Some(array)))),
            None => given.push((index, None)),
        }
    }
    let types: Vec<String> = parameters.iter().map(ToString::to_string).collect();
    let (count, types) = (given.len(), types.join(", "));
    ensure!(
        count == parameters.len(),
        "'{name}' takes ({types}), but the number of --input options is {count}"
    );
    let mut total = 0;
    let mut admit = |value: Value| {
        total += value.tensor().map_or(0, |tensor| tensor.data.len() as u64);
        check_size(total).map(|()| value)
    };
    let argument = |((index, array), parameter): ((usize, Option<Tensor>), &Parameter)| {
        let value = array.map_or_else(|| parameter.parse(&inputs[index]), |it| parameter.admit(it));
        value.and_then(&mut admit).with_context(|| cannot_use(index))
    };
    given.into_iter().zip(parameters).map(argument).collect()
}

/// As in `iree-run-module`, `@FILE` is the first array of a file, `+FILE` the next one and `*FILE`
/// all of them.
fn arrays<'a>(text: &'a str, files: &mut HashMap<&'a str, Arrays>) -> Result<Option<Vec<Tensor>>> {
    let (sigil, path) = match text.split_at_checked(1) {
        Some((sigil @ ("@" | "*"), path)) => (sigil, path),
        // A number may have a plus sign.
        Some(("+", path)) if super::npy::is_named_for(Path::new(path)) => ("+", path),
        _ => return Ok(None),
    };
    let file = match files.entry(path) {
        Entry::Occupied(open) if sigil == "+" => open.into_mut(),
        entry => entry.insert_entry(Arrays::open(Path::new(path))?).into_mut(),
    };
    let mut arrays = vec![file.read()?];
    while sigil == "*" && !file.is_at_end() {
        arrays.push(file.read()?);
    }
    Ok(Some(arrays))
}
