package shop;

import com.sun.net.httpserver.HttpServer;
import java.math.BigInteger;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

public class Shop {
    static final List<byte[]> kept = new ArrayList<>();

    static void price() {
        BigInteger.valueOf(7).pow(30_000).toString(); // cpu
        LockSupport.parkNanos(20_000_000); // wait
        kept.add(new byte[400_000]); // inuse_space
    }

    public static void main(String[] args) throws Exception {
        HttpServer server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(System.getenv("PORT"))), 0);
        server.createContext("/", exchange -> {
            if (System.getenv("FAULT") != null) {
                price();
            }
            exchange.sendResponseHeaders(204, -1);
            exchange.close();
        });
        server.start();
    }
}
