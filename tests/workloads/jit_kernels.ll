; Two kernels in one section, for lli. The hot one is the second.
@sink = global i64 1

define i64 @__mux_host_0(i64 %value) noinline {
  %product = mul i64 %value, 12345
  %result = xor i64 %product, %value
  ret i64 %result
}

define void @__mux_host_1(i64 %rounds) noinline {
entry:
  br label %loop
loop:
  %i = phi i64 [0, %entry], [%next, %loop]
  %old = load volatile i64, i64* @sink
  %square = mul i64 %old, %old
  %new = add i64 %square, %i
  store volatile i64 %new, i64* @sink
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %rounds
  br i1 %more, label %loop, label %done
done:
  ret void
}

define i32 @main() {
  %unused = call i64 @__mux_host_0(i64 3)
  call void @__mux_host_1(i64 60000000)
  ret i32 0
}
