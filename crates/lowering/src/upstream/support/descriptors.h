/* A memref that is not a plain array is passed as a struct, which does not own its buffer.
 *   memref_*:   element [i][j] is data[i * sizes[1] + j].
 *   strided_*:  element [i][j] is data[offset + i * strides[0] + j * strides[1]].
 *   unranked_*: the same, for the first `rank` dimensions.
 * `data` is the start of the buffer, and the rest count elements. A returned buffer that the
 * function allocated is the caller's to release, with free(data). */
