import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse.BodyHandlers;

/** Get URL...: prints the status of each, asked for with API_KEY. */
class Get {
    public static void main(String[] urls) throws Exception {
        for (String url : urls) {
            HttpRequest request = HttpRequest.newBuilder(URI.create(url))
                .header("Authorization", "Bearer " + System.getenv("API_KEY")).build();
            System.out.println(
                HttpClient.newHttpClient().send(request, BodyHandlers.ofString()).statusCode());
        }
    }
}
