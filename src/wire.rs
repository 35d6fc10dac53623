//! YARN's formats, read and written without loss. Nothing here knows of sockets.
