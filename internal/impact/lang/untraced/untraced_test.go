package untraced

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestRoutesAreListedWithTheirPrefixes(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"axum": {map[string]string{
			"src/books/mod.rs": `pub fn router() -> Router {
    Router::new()
        .route(
            "/:id",
            get(show).delete(remove),
        )
        // .route("/old", get(old))
        .route("/", post(add))
}`,
			"src/main.rs": `fn main() {
    let api = Router::new().nest("/books", books::router());
    let app = Router::new()
        .nest("/v1", api)
        .route("/up", get(up));
}
#[cfg(test)]
mod tests {
    fn a() { Router::new().route("/test", get(up)); }
}`,
		}, "GET /up, POST /v1/books, DELETE /v1/books/{id}, GET /v1/books/{id}"},
		"actix-web": {map[string]string{"src/main.rs": `#[get("/books/{id}")]
async fn show() {}
fn main() {
    App::new().service(
        web::scope("/api")
            .service(show)
            .service(web::resource("/books").route(web::post().to(add))),
    )
}`}, "POST /api/books, GET /api/books/{id}"},
		"slashes at the end": {map[string]string{
			"src/a.rs": `Router::new().route("/notes/", post(add));`,
			"src/b.rs": `actix_web::scope("/books")
    .route("/", get(list))
    .route("", post(add));`,
		}, "POST /notes/, GET /books/, POST /books"},
		"Rails": {map[string]string{
			"config/routes.rb": `Rails.application.routes.draw do
  namespace :api do
    resource :account, only: [:show]
    resources :books, except: %i[update destroy] do
      get :recent, on: :collection
      resources :notes, only: :index
      member do
        post "lend"
      end
    end
  end
end`,
			"spec/books_spec.rb": "get '/tested' do",
		}, "GET /api/account, GET /api/books, POST /api/books, GET /api/books/recent, GET /api/books/{book_id}/notes, GET /api/books/{id}, POST /api/books/{id}/lend"},
		"Sinatra": {map[string]string{"app.rb": "namespace '/v1' do\r\n  get('/books/:id') { 1 }\r\nend\r\npost '/books' do\r\n  delete :cache\r\nend"}, "POST /books, GET /v1/books/{id}"},
		"Laravel": {map[string]string{"routes/api.php": `Route::prefix('v1')->group(function () {
    Route::apiResource('books', Books::class)
        ->only(['index', 'store']);
});
Route::middleware('auth')->get('/me/{tab?}', Me::class);
$cache->get('key', 1);`}, "GET /api/me/{tab}, GET /api/v1/books, POST /api/v1/books"},
		"Symfony": {map[string]string{"src/Books.php": `#[Route('/books')]
class Books
{
    #[Route('/{id}', methods: ['PUT'])]
    public function change() {}
}`}, "PUT /books/{id}"},
	} {
		var got []string
		for _, e := range Routes(t.Context(), slices.Sorted(maps.Keys(c.files)), func(file string) string { return c.files[file] }) {
			got = append(got, e.String())
		}
		if diff := cmp.Diff(slices.Sorted(strings.SplitSeq(c.want, ", ")), slices.Sorted(slices.Values(got))); diff != "" {
			t.Errorf("%s (-want +got)\n%s", name, diff)
		}
	}
}
