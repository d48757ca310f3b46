// Wine 8 lacks a socket option that TCP keep-alive needs, and every connection would fail with `connect UNKNOWN`.
process.binding('tcp_wrap').TCP.prototype.setKeepAlive = () => 0
