/* The ops on buffers. Offsets and counts are unsigned, so that a negative one is out of range. */

/* Checks that `count` elements of `size` bytes, from the one at `index`, are in a buffer. */
PC_INLINE pc_status pc_check_read(pc_ref buffer, uint64_t index, uint64_t count, size_t size) {
  /* No object is longer than PTRDIFF_MAX. Saying so, here and below, keeps compilers from warning
     of accesses that never happen. */
  uint64_t length = (pc_buffer_length(buffer) & PTRDIFF_MAX) / size;
  if (!pc_is_buffer(buffer)) {
    return PC_ERROR(PC_INVALID_ARGUMENT, "the buffer is null or of another type");
  }
  if (count > length || index > length - count || index + count > PTRDIFF_MAX / size) {
    return PC_ERROR(PC_OUT_OF_RANGE, "buffer access is out of range");
  }
  return PC_OK;
}

PC_INLINE pc_status pc_check_write(pc_ref buffer, uint64_t index, uint64_t count, size_t size) {
  if (pc_is_buffer(buffer) && !pc_buffer_writable(buffer)) {
    return PC_ERROR(PC_PERMISSION_DENIED, "the buffer is read-only");
  }
  return pc_check_read(buffer, index, count, size);
}

PC_INLINE pc_status pc_check_buffer(pc_ref buffer) { return pc_check_read(buffer, 0, 0, 1); }

/* Data is not null once an access is checked or proved. Unless told so, GCC warns of that case. */
PC_INLINE size_t pc_element_offset(const uint8_t *data, int64_t index, size_t size) {
#ifdef __GNUC__
  if (!data) __builtin_unreachable();
#else
  (void)data;
#endif
  return (size_t)index * size;
}

/* Elements move by memcpy, because a buffer's bytes have no one type or alignment. */
PC_INLINE int32_t pc_load_i8(const uint8_t *data, int64_t index) {
  int8_t element;
  memcpy(&element, data + pc_element_offset(data, index, sizeof element), sizeof element);
  return element;
}

PC_INLINE int32_t pc_load_u8(const uint8_t *data, int64_t index) {
  uint8_t element;
  memcpy(&element, data + pc_element_offset(data, index, sizeof element), sizeof element);
  return element;
}

PC_INLINE int32_t pc_load_i16(const uint8_t *data, int64_t index) {
  int16_t element;
  memcpy(&element, data + pc_element_offset(data, index, sizeof element), sizeof element);
  return element;
}

PC_INLINE int32_t pc_load_u16(const uint8_t *data, int64_t index) {
  uint16_t element;
  memcpy(&element, data + pc_element_offset(data, index, sizeof element), sizeof element);
  return element;
}

PC_INLINE int32_t pc_load_i32(const uint8_t *data, int64_t index) {
  int32_t element;
  memcpy(&element, data + pc_element_offset(data, index, sizeof element), sizeof element);
  return element;
}

PC_INLINE int64_t pc_load_i64(const uint8_t *data, int64_t index) {
  int64_t element;
  memcpy(&element, data + pc_element_offset(data, index, sizeof element), sizeof element);
  return element;
}

PC_INLINE float pc_load_f32(const uint8_t *data, int64_t index) {
  float element;
  memcpy(&element, data + pc_element_offset(data, index, sizeof element), sizeof element);
  return element;
}

PC_INLINE double pc_load_f64(const uint8_t *data, int64_t index) {
  double element;
  memcpy(&element, data + pc_element_offset(data, index, sizeof element), sizeof element);
  return element;
}

PC_INLINE void pc_store_i8(uint8_t *data, int64_t index, int32_t value) {
  uint8_t element = (uint8_t)value;
  memcpy(data + pc_element_offset(data, index, sizeof element), &element, sizeof element);
}

PC_INLINE void pc_store_i16(uint8_t *data, int64_t index, int32_t value) {
  uint16_t element = (uint16_t)value;
  memcpy(data + pc_element_offset(data, index, sizeof element), &element, sizeof element);
}

PC_INLINE void pc_store_i32(uint8_t *data, int64_t index, int32_t element) {
  memcpy(data + pc_element_offset(data, index, sizeof element), &element, sizeof element);
}

PC_INLINE void pc_store_i64(uint8_t *data, int64_t index, int64_t element) {
  memcpy(data + pc_element_offset(data, index, sizeof element), &element, sizeof element);
}

PC_INLINE void pc_store_f32(uint8_t *data, int64_t index, float element) {
  memcpy(data + pc_element_offset(data, index, sizeof element), &element, sizeof element);
}

PC_INLINE void pc_store_f64(uint8_t *data, int64_t index, double element) {
  memcpy(data + pc_element_offset(data, index, sizeof element), &element, sizeof element);
}

PC_INLINE pc_status pc_fill_i8(pc_ref buffer, int64_t index, int64_t count, int32_t value) {
  pc_status status = pc_check_write(buffer, index, count, 1);
  if (status || !count) return status;
  uint8_t *data = pc_buffer_data(buffer);
  uint8_t *first = data + pc_element_offset(data, index, 1);
  for (int64_t i = 0; i < count; ++i) pc_store_i8(first, i, value);
  return PC_OK;
}

PC_INLINE pc_status pc_fill_i16(pc_ref buffer, int64_t index, int64_t count, int32_t value) {
  pc_status status = pc_check_write(buffer, index, count, 2);
  if (status || !count) return status;
  uint8_t *data = pc_buffer_data(buffer);
  uint8_t *first = data + pc_element_offset(data, index, 2);
  for (int64_t i = 0; i < count; ++i) pc_store_i16(first, i, value);
  return PC_OK;
}

PC_INLINE pc_status pc_fill_i32(pc_ref buffer, int64_t index, int64_t count, int32_t value) {
  pc_status status = pc_check_write(buffer, index, count, 4);
  if (status || !count) return status;
  uint8_t *data = pc_buffer_data(buffer);
  uint8_t *first = data + pc_element_offset(data, index, 4);
  for (int64_t i = 0; i < count; ++i) pc_store_i32(first, i, value);
  return PC_OK;
}

PC_INLINE pc_status pc_fill_i64(pc_ref buffer, int64_t index, int64_t count, int64_t value) {
  pc_status status = pc_check_write(buffer, index, count, 8);
  if (status || !count) return status;
  uint8_t *data = pc_buffer_data(buffer);
  uint8_t *first = data + pc_element_offset(data, index, 8);
  for (int64_t i = 0; i < count; ++i) pc_store_i64(first, i, value);
  return PC_OK;
}

PC_INLINE pc_status pc_fill_f32(pc_ref buffer, int64_t index, int64_t count, float value) {
  pc_status status = pc_check_write(buffer, index, count, 4);
  if (status || !count) return status;
  uint8_t *data = pc_buffer_data(buffer);
  uint8_t *first = data + pc_element_offset(data, index, 4);
  for (int64_t i = 0; i < count; ++i) pc_store_f32(first, i, value);
  return PC_OK;
}

PC_INLINE pc_status pc_fill_f64(pc_ref buffer, int64_t index, int64_t count, double value) {
  pc_status status = pc_check_write(buffer, index, count, 8);
  if (status || !count) return status;
  uint8_t *data = pc_buffer_data(buffer);
  uint8_t *first = data + pc_element_offset(data, index, 8);
  for (int64_t i = 0; i < count; ++i) pc_store_f64(first, i, value);
  return PC_OK;
}

PC_INLINE pc_status pc_buffer_alloc(pc_context *context, int64_t length, int32_t alignment,
                                    pc_ref *result) {
  pc_status status = pc_buffer_reserve(context, length, alignment, result);
  if (status) return status;
  uint8_t *data = pc_buffer_data(*result);
  if (data) memset(data, 0, pc_buffer_length(*result));
  return PC_OK;
}

/* The two ranges may overlap. As in IREE, a null buffer is reported before a bad range. */
PC_INLINE pc_status pc_buffer_copy(pc_ref source, int64_t from, pc_ref target, int64_t to,
                                   int64_t length) {
  pc_status status = pc_check_buffer(target);
  if (!status) status = pc_check_read(source, from, length, 1);
  if (!status) status = pc_check_write(target, to, length, 1);
  if (status || !length) return status;
  memmove(pc_buffer_data(target) + to, pc_buffer_data(source) + from, (size_t)length);
  return PC_OK;
}

PC_INLINE pc_status pc_buffer_clone(pc_context *context, pc_ref source, int64_t offset,
                                    int64_t length, int32_t alignment, pc_ref *result) {
  pc_status status = pc_check_read(source, offset, length, 1);
  if (!status) status = pc_buffer_reserve(context, length, alignment, result);
  return status ? status : pc_buffer_copy(source, offset, *result, 0, length);
}

PC_INLINE pc_status pc_buffer_compare(pc_ref a, int64_t a_offset, pc_ref b, int64_t b_offset,
                                      int64_t length, int32_t *equal) {
  pc_status status = pc_check_buffer(b);
  if (!status) status = pc_check_read(a, a_offset, length, 1);
  if (!status) status = pc_check_read(b, b_offset, length, 1);
  if (status) return status;
  *equal = !length ||
           !memcmp(pc_buffer_data(a) + a_offset, pc_buffer_data(b) + b_offset, (size_t)length);
  return PC_OK;
}

PC_INLINE void pc_sip_rounds(uint64_t v[4], int rounds) {
  static const int turns[4] = {13, 16, 17, 21};
  for (int step = 0; step < 4 * rounds; ++step) {
    int turn = turns[step % 4];
    uint64_t *sum = &v[step % 4 == 1 || step % 4 == 2 ? 2 : 0], *mixed = &v[step % 2 ? 3 : 1];
    *sum += *mixed;
    *mixed = (*mixed << turn | *mixed >> (64 - turn)) ^ *sum;
    if (step % 2 == 0) *sum = *sum << 32 | *sum >> 32;
  }
}

/* SipHash-2-4, whose key is the bytes 0 to 15. */
PC_INLINE pc_status pc_buffer_hash(pc_ref buffer, int64_t offset, int64_t length, int64_t *hash) {
  pc_status status = pc_check_read(buffer, offset, length, 1);
  if (status) return status;
  const uint64_t k0 = 0x0706050403020100, k1 = 0x0f0e0d0c0b0a0908;
  uint64_t v[4] = {k0 ^ 0x736f6d6570736575, k1 ^ 0x646f72616e646f6d, k0 ^ 0x6c7967656e657261,
                   k1 ^ 0x7465646279746573};
  for (int64_t at = 0; at <= length; at += 8) {
    size_t bytes = length - at < 8 ? (size_t)(length - at) : 8;
    uint64_t word = 0;
    if (bytes) memcpy(&word, pc_buffer_data(buffer) + offset + at, bytes);
    if (bytes < 8) word |= (uint64_t)length << 56;
    v[3] ^= word;
    pc_sip_rounds(v, 2);
    v[0] ^= word;
  }
  v[2] ^= 0xff;
  pc_sip_rounds(v, 4);
  *hash = (int64_t)(v[0] ^ v[1] ^ v[2] ^ v[3]);
  return PC_OK;
}
