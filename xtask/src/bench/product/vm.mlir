vm.module @matrix {
  vm.export @product
  vm.func @product(%a: !vm.buffer, %b: !vm.buffer, %c: !vm.buffer) {
    %c0 = vm.const.i64.zero
    %c1 = vm.const.i64 1
    %c64 = vm.const.i64 64
    %zero = vm.const.f32.zero
    vm.br ^rows(%c0 : i64)
  ^rows(%i: i64):
    %row = vm.mul.i64 %i, %c64 : i64
    %more_rows = vm.cmp.lt.i64.s %i, %c64 : i64
    vm.cond_br %more_rows, ^columns(%c0 : i64), ^done
  ^columns(%j: i64):
    %more_columns = vm.cmp.lt.i64.s %j, %c64 : i64
    vm.cond_br %more_columns, ^terms(%c0, %zero : i64, f32), ^next_row
  ^terms(%k: i64, %sum: f32):
    %more_terms = vm.cmp.lt.i64.s %k, %c64 : i64
    vm.cond_br %more_terms, ^term, ^next_column
  ^term:
    %in_a = vm.add.i64 %row, %k : i64
    %row_of_b = vm.mul.i64 %k, %c64 : i64
    %in_b = vm.add.i64 %row_of_b, %j : i64
    %left = vm.buffer.load.f32 %a[%in_a] : !vm.buffer -> f32
    %right = vm.buffer.load.f32 %b[%in_b] : !vm.buffer -> f32
    %term = vm.mul.f32 %left, %right : f32
    %next = vm.add.f32 %sum, %term : f32
    %next_k = vm.add.i64 %k, %c1 : i64
    vm.br ^terms(%next_k, %next : i64, f32)
  ^next_column:
    %in_c = vm.add.i64 %row, %j : i64
    vm.buffer.store.f32 %sum, %c[%in_c] : f32 -> !vm.buffer
    %next_j = vm.add.i64 %j, %c1 : i64
    vm.br ^columns(%next_j : i64)
  ^next_row:
    %next_i = vm.add.i64 %i, %c1 : i64
    vm.br ^rows(%next_i : i64)
  ^done:
    vm.return
  }
}
