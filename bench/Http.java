// One keep-alive HTTP connection to loopback, which allocates nothing while a request is timed.

import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.Socket;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

final class Http implements Closeable {
    private static final byte[] STATUS = bytes("http/1.1 ");
    private static final byte[] LENGTH = bytes("content-length: ");
    private static final byte[] CHUNKED = bytes("transfer-encoding: chunked");

    private final Socket socket;
    private final InputStream in;
    private final byte[] line = new byte[8192];
    private int lineLength;
    private byte[] body = new byte[1 << 20];
    private int bodyLength;

    Http(int port) throws IOException {
        socket = new Socket("127.0.0.1", port);
        socket.setTcpNoDelay(true);
        socket.setSoTimeout(600_000);
        in = new BufferedInputStream(socket.getInputStream(), 1 << 16);
    }

    static byte[] request(String method, String path, String header, String json) {
        return bytes(String.join("\r\n", method + " " + path + " HTTP/1.1", "Host: 127.0.0.1", header,
                "Content-Type: application/json", "Content-Length: " + bytes(json).length, "", json));
    }

    static byte[] bytes(String text) {
        return text.getBytes(StandardCharsets.UTF_8);
    }

    /** Reads the whole answer, and returns its status. */
    int send(byte[] request) throws IOException {
        socket.getOutputStream().write(request);
        readLine();
        int status = number(STATUS.length, 10);
        int length = 0;
        boolean chunked = false;
        for (readLine(); lineLength > 0; readLine()) {
            length = lineStartsWith(LENGTH) ? number(LENGTH.length, 10) : length;
            chunked |= lineStartsWith(CHUNKED);
        }
        bodyLength = 0;
        readBody(length);
        while (chunked) {
            readLine();
            length = number(0, 16);
            readBody(length);
            readLine();
            chunked = length > 0;
        }
        return status;
    }

    boolean bodyHolds(byte[] text) {
        for (int at = 0; at + text.length <= bodyLength; at++) {
            if (body[at] == text[0] && Arrays.equals(body, at, at + text.length, text, 0, text.length)) {
                return true;
            }
        }
        return false;
    }

    String body() {
        return new String(body, 0, bodyLength, StandardCharsets.UTF_8);
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }

    /** In lower case, without its line break. */
    private void readLine() throws IOException {
        lineLength = 0;
        for (int next = in.read(); next != '\n'; next = in.read()) {
            if (next < 0) {
                throw new EOFException("the portal closed the connection");
            }
            if (next != '\r' && lineLength < line.length) {
                line[lineLength++] = (byte) Character.toLowerCase(next);
            }
        }
    }

    private boolean lineStartsWith(byte[] text) {
        return lineLength >= text.length && Arrays.equals(line, 0, text.length, text, 0, text.length);
    }

    private int number(int from, int radix) {
        int number = 0;
        for (int at = from; at < lineLength && Character.digit(line[at], radix) >= 0; at++) {
            number = number * radix + Character.digit(line[at], radix);
        }
        return number;
    }

    private void readBody(int length) throws IOException {
        if (bodyLength + length > body.length) {
            body = Arrays.copyOf(body, 2 * (bodyLength + length));
        }
        if (in.readNBytes(body, bodyLength, length) < length) {
            throw new EOFException("the portal's answer broke off");
        }
        bodyLength += length;
    }
}
