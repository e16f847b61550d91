#ifdef OP_assert_async
T op(T holds, int code) {
  if (holds == 0) report_fault(code);
  return holds;
}
#endif
